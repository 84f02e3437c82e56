"""Runs umap-learn on saved points. Start it with NUMBA_DISABLE_JIT=1: compiling umap-learn takes a minute."""

import sys

import numpy as np

if __name__ == "__main__":
    from umap import UMAP
    from umap.umap_ import find_ab_params

    with np.load(sys.argv[1]) as given:
        start = given["start"]
        model = UMAP(n_components=start.shape[1], init=start, n_epochs=200, learning_rate=0.1, random_state=0)
        layout = model.fit_transform(given["points"])
    np.savez(sys.argv[2], links=model.graph_.toarray(), layout=layout, curve=find_ab_params(1, 0.1))
