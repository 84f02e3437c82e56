"""Inputs by URL and by name."""
