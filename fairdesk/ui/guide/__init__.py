"""The guided audit."""
