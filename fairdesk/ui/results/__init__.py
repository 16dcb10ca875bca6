"""The Results step, with a file for each of its tabs."""
