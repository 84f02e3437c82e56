"""Stages as cached, retryable Prefect tasks whose work Dask does."""

import os

# Prefect reports usage from the moment that it is imported, unless this is set.
os.environ.setdefault("DO_NOT_TRACK", "1")
