"""Finding a trigger, and judging it."""
