import os

import numpy as np
import pytest
from scipy import sparse

GROUPS = np.repeat(np.arange(3), 20)


@pytest.fixture(scope="session")
def planted():
    """Three clear groups of 20 nodes: the adjacency, and features that show the groups too."""
    random = np.random.default_rng(0)
    upper = np.triu(random.random((60, 60)) < np.where(GROUPS[:, None] == GROUPS, 0.6, 0.02), 1)
    features = np.eye(3)[GROUPS].repeat(4, axis=1) + 0.3 * random.random((60, 12))
    return sparse.csr_array(upper + upper.T, dtype=np.float32), features.astype(np.float32)


@pytest.fixture
def files(planted, tmp_path):
    """That graph as edges.csv, features.csv and truth.csv."""
    adjacency, features = planted
    tables = {
        "edges": ("source,target", zip(*sparse.triu(adjacency).nonzero(), strict=True)),
        "features": (",".join(["id", *"abcdefghijkl"]), ([node, *row] for node, row in enumerate(features))),
        "truth": ("id,community", enumerate(GROUPS)),
    }
    for name, (header, rows) in tables.items():
        path = tmp_path / f"{name}.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        # A run waits for a file that was written a moment ago.
        os.utime(path, (1e9, 1e9))
    return tmp_path
