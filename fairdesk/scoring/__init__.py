"""Scorers, which give a completion its label."""
