"""Metrics and ranking statistics. This is the only place that ground truth reaches."""
