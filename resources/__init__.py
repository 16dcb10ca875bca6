"""Data that ships with Fairdesk, installed as the package `fairdesk_resources`."""
