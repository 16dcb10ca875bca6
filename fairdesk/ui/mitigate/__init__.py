"""The Mitigate step."""
