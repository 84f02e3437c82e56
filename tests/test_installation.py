"""The main job, from a copy installed outside the checkout. Dependencies come from this environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs import write_club

CHECKOUT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(origin, tmp_path):
    pip, site = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index"), tmp_path / "site"
    if origin == "wheel":
        python("-m", "pip", "wheel", *pip, "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("coterie-*.whl")
    elif (CHECKOUT / ".git").exists():
        package = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    python("-m", "pip", "install", *pip, "--target", site, package)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import coterie; print(coterie.__file__)", **outside).startswith(str(site))
    write_club(tmp_path / "club.csv")
    command = site / "bin" / "coterie"
    assert json.loads(python(command, "run", "club.csv", "--json", **outside))["communities"] == 4
    python(command, "export", "club", "-o", "labels.csv", **outside)
    assert len((tmp_path / "labels.csv").read_text().splitlines()) == 61
    assets = [
        path.relative_to(CHECKOUT)
        for kind in ("html", "css", "js", "toml")
        for path in CHECKOUT.glob(f"coterie/**/*.{kind}")
    ]
    assert assets
    assert [asset for asset in assets if not (site / asset).is_file()] == []


def test_the_demo_shows_a_changing_network(tmp_path):
    output = python(CHECKOUT / "examples" / "demo.py", cwd=tmp_path)
    assert all(f"\n  {event} " in output for event in ("split", "merged", "born", "died"))
    assert "Nothing new: club@4 stays current" in output
    assert (tmp_path / "demo" / "report.html").is_file()
