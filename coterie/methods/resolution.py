from scipy import sparse

from coterie.methods.modularity import as_level, maximise, mixing
from coterie.methods.stage import Outputs


def fit_resolution(adjacency: sparse.csr_array, *, seed: int) -> Outputs:
    level, resolution = as_level(adjacency), 1.0
    for _ in range(4):
        resolution = mixing(level, maximise(level, resolution, seed)).fitted_resolution()
    return {"labels": maximise(level, resolution, seed, passes=2), "resolution": resolution}
