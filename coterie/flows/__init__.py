"""Prefect flows: one network, its time windows, and many networks."""

import coterie.tasks  # noqa: F401  Switches Prefect's telemetry off before Prefect is imported.
