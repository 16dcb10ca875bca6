"""Installs what was built, and uses it as an ordinary user with no Python and no network."""
