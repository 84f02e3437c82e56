"""Studies: a declared grid of networks, methods, settings and seeds, with its tables and page."""
