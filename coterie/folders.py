"""Where coterie keeps files that belong to no store."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def downloads_folder() -> Path:
    return Path(os.environ.get("COTERIE_DOWNLOADS") or user_cache_path("coterie"))
