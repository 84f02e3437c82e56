"""Exports and HTML pages: a version as other programs and people read it."""
