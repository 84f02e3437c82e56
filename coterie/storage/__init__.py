"""The store: content-addressed artifacts, a chain of manifests for each network, and their upkeep."""
