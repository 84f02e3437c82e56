"""umm's semantic encoder: UMAP (McInnes, Healy and Melville 2018), as in Algorithm 2.

umap-learn is its test oracle. docs/methods/umm.md says why it does not run here.
"""

import threading
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from coterie.methods.knn import knn
from coterie.methods.linear import cross, multiply, principal_axes
from coterie.methods.parallel import blocks, map_blocks
from coterie.methods.propagation import average, transition
from coterie.methods.stage import NO_CHECKPOINT, Checkpoint, Outputs
from coterie.methods.umm_layout import lay_out

BISECTIONS = 20
EXTENT = 10
SMOOTHING_ROUNDS = 10
# umap-learn uses numba's own threads, which two callers cannot share.
_umap_learn_turn = threading.Lock()


def link_neighbours(points: np.ndarray, *, neighbours: int, seed: int, device: str) -> Outputs:
    """The symmetric fuzzy graph of lines 2 to 11. As in umap-learn, `neighbours` counts the point itself."""
    others, squares = knn(points, neighbours - 1, seed, device)
    size, count = others.shape
    strengths = map_blocks(lambda part: _strengths(np.sqrt(squares[part].T, order="C")).T, blocks(size, 4096))
    starts = np.arange(0, others.size + 1, count)
    directed = sparse.csr_array((np.vstack(strengths).ravel(), others.ravel(), starts), shape=(size, size))
    directed.sort_indices()
    reverse = directed.T.tocsr()
    return {"links": sparse.csr_array(directed + reverse - directed * reverse)}


def _strengths(distances: np.ndarray) -> np.ndarray:
    """exp(-(d - ρ) / σ) for a column of distances per point, with the σ at which a column sums to log₂ k."""
    nearest = np.where(distances > 0, distances, distances[-1]).min(axis=0)
    excess = np.maximum(distances - nearest, 0) / distances.mean(axis=0).clip(1e-30)
    target, low, high = np.log2(len(distances) + 1), np.full_like(nearest, 1e-3), np.full_like(nearest, 1e3)
    for _ in range(BISECTIONS):
        scale = np.sqrt(low * high)
        strengths = np.exp(np.maximum(-excess / scale, -30))
        above = strengths.sum(axis=0) > target
        low, high = np.where(above, low, scale), np.where(above, scale, high)
    return strengths


@cache
def fit_curve(min_distance: float) -> tuple[float, float]:
    """The a and b at which 1 / (1 + a·d²ᵇ) best fits 1 up to `min_distance` and exponential decay beyond."""
    from scipy.optimize import curve_fit

    distances = np.linspace(0, 3, 300)
    wanted = np.exp(-np.maximum(distances - min_distance, 0))
    a, b = curve_fit(lambda distance, a, b: 1 / (1 + a * distance ** (2 * b)), distances, wanted)[0]
    return float(a), float(b)


def first_layout(points: np.ndarray, links: sparse.csr_array, dimensions: int, seed: int) -> np.ndarray:
    """The principal axes of the points smoothed over the links, each stretched over the extent.

    This heads for UMAP's spectral start, but needs no eigensolver and no rule for components. A little noise
    parts equal points.
    """
    smooth = average(transition(links, 0.5), points, SMOOTHING_ROUNDS, None, "cpu")
    smooth -= smooth.mean(axis=0, dtype=np.float64).astype(np.float32)
    axes = multiply(smooth, principal_axes(cross(smooth, smooth), dimensions)[1])
    spans = np.ptp(axes, axis=0)
    layout = 1e-4 * np.random.default_rng(seed).standard_normal((len(points), dimensions), np.float32)
    layout[:, : len(spans)] += axes * (EXTENT / np.maximum(spans, max(1e-3 * spans.max(), 1e-30)))
    return layout


def encode_semantics(
    points: np.ndarray,
    links: sparse.csr_array,
    *,
    dimensions: int,
    min_distance: float,
    epochs: int,
    learning_rate: float,
    seed: int,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Outputs:
    """Lines 13 to 21."""
    # Linked points come to lie close in memory, which is where the descent spends its time.
    order = reverse_cuthill_mckee(links, symmetric_mode=True)
    links, curve = links[order][:, order], fit_curve(min_distance)
    start = first_layout(points[order], links, dimensions, seed)
    layout = lay_out(links, start, curve, epochs, learning_rate, seed, checkpoint)
    return {"embedding": layout[np.argsort(order)]}


def encode_with_umap_learn(
    points: np.ndarray,
    *,
    neighbours: int,
    dimensions: int,
    min_distance: float,
    epochs: int,
    learning_rate: float,
    seed: int,
) -> Outputs:
    """All of Algorithm 2, by the reference implementation."""
    with _umap_learn_turn:
        from umap import UMAP

        shape = {"n_neighbors": neighbours, "n_components": dimensions, "min_dist": min_distance}
        model = UMAP(**shape, n_epochs=epochs, learning_rate=learning_rate, random_state=seed, n_jobs=1)
        return {"embedding": model.fit_transform(points.copy())}
