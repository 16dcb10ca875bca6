"""Builds the self-contained app and its installers: `python3 -m installer`."""
