"""Plans, text preparation and statistics: plain values, no input or output."""
