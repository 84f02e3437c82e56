import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public graphs."""
    if folder := os.environ.get("COTERIE_DATA"):
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("COTERIE_DATA must be set in CI")
    pytest.skip("set COTERIE_DATA to a folder of public graphs (see docs/development.md)")
