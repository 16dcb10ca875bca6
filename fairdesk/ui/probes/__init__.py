"""The Probes step."""
