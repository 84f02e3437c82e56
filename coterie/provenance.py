"""Which code, libraries and processor made a result."""

import json
import platform
import re
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent
LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "torch",
    "polars",
    "igraph",
    "scikit-learn",
    "torch-geometric",
    "umap-learn",
)


def digest_of(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@cache
def _source(module: str) -> bytes:
    path = ROOT.joinpath(*module.split(".")[1:]).with_suffix(".py")
    return (
        path.read_bytes().replace(b"\r\n", b"\n") if module.startswith("coterie.") and path.is_file() else b""
    )


@cache
def source_digest(*modules: str) -> str:
    """Of these modules and all of coterie that they import, at the top or inside a function."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            for home, names in re.findall(
                r"from (coterie[\w.]*) import (\([^)]*|.*)", _source(module).decode()
            ):
                waiting += [home, *(f"{home}.{name}" for name in re.findall(r"\w+", names))]
    return digest_of({module: sha256(_source(module)).hexdigest() for module in found if _source(module)})


@cache
def libraries() -> dict[str, str]:
    def version_of(name: str) -> str:
        try:
            # A CPU and a CUDA build of one release count as the same.
            return version(name).partition("+")[0]
        except PackageNotFoundError:
            return "absent"

    return {name: version_of(name) for name in ("coterie", *LIBRARIES)}


@cache
def software() -> dict[str, str]:
    """What must be the same on every Dask worker."""
    folders = ("methods", "tracking", "evaluation", "pipeline", "storage", "tasks")
    modules = [
        f"coterie.{folder}.{path.stem}" for folder in folders for path in sorted((ROOT / folder).glob("*.py"))
    ]
    return {
        "code": source_digest(*modules),
        "python": platform.python_version().rpartition(".")[0],
        **libraries(),
    }


def environment() -> dict[str, str]:
    from llvmlite.binding import get_host_cpu_name

    return {**software(), "processor": f"{platform.machine()} {get_host_cpu_name()}"}
