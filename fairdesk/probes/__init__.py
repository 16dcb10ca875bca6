"""Tests that are not free completion."""
