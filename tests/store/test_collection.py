import threading
import time
from pathlib import Path

import numpy as np

import coterie
from coterie.storage import leases
from coterie.storage.artifacts import save_artifact
from coterie.storage.collection import collect
from coterie.storage.leases import Lease
from tests.graphs import age, write_club

STORE = Path("communities")


def stray(store, number=0):
    artifact = save_artifact(store.files, np.arange(1000 + number))
    age(STORE / artifact.path)
    return artifact


def test_gc_frees_only_what_no_version_needs(cli, club):
    unused, foreign = STORE / stray(club).path, STORE / "artifacts/notes.txt"
    foreign.write_text("mine")
    before = set(STORE.rglob("*.*"))
    assert "Would free 1 file" in cli("gc", "--dry-run")
    assert set(STORE.rglob("*.*")) == before
    assert "Freed 1 file" in cli("gc")
    assert set(STORE.rglob("*.*")) == before - {unused}
    cli("verify", "club")
    assert all(stage["cached"] for stage in cli("run", "club.csv", "--json")["stages"])


def test_gc_removes_nothing_from_a_damaged_store(cli, club):
    (STORE / "networks/club/versions/00000002.json").unlink()
    before = set(STORE.rglob("*.*"))
    assert "removed nothing" in cli("gc", status=1)
    assert set(STORE.rglob("*.*")) == before
    assert "not a coterie store" in cli("gc", "--store", ".", status=1)


def test_a_lease_protects_until_it_expires(club, monkeypatch):
    held, free = stray(club, 1), stray(club, 2)
    with Lease(club.files) as lease:
        assert lease.hold([held])
        collect(club)
        assert (lease.hold([held]), lease.hold([free])) == (True, False)
        later = time.time() + leases.LIFETIME["run"] + 1
        monkeypatch.setattr(time, "time", lambda: later)
        collect(club)
        assert not (STORE / held.path).exists()


def test_runs_publish_whole_versions_beside_a_busy_gc(cli, club):
    done, sweeps = threading.Event(), []

    def sweep():
        while not done.wait(0.03):
            sweeps.append(collect(coterie.Store()))

    # A run that the guard stopped leaves old, cached artifacts that nothing needs, until it is forced.
    cli("run", write_club("club.csv", 0, 1), status=1)
    for path in STORE.glob("artifacts/*"):
        age(path)
    sweeper = threading.Thread(target=sweep)
    sweeper.start()
    try:
        for seed in range(4):
            assert cli("run", write_club("club.csv", seed, 1 + seed), "--force", "--json")["published"]
    finally:
        done.set()
        sweeper.join()
    assert any(freed.running for freed in sweeps)
    assert any(freed.files for freed in sweeps)
    assert "7 versions" in cli("verify", "club")
