"""The way from a graph to labels, written once for both runners: in memory, and through the store."""
