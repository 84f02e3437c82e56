"""What `fused` reads from the features before it clusters them: trust, depth and dimensions."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from coterie.methods.linear import cross, multiply, principal_axes, row_squares, unit_rows
from coterie.methods.propagation import transition
from coterie.methods.stage import Outputs

PROBE_COLUMNS, LEADING_AXES = 16, 4
MAX_DEPTH = 30
# Propagation stops once a further round would add less than this share to the sum.
NEGLIGIBLE = 0.03
# Features are dropped if neighbours are not alike by this many standard errors, although the graph is
# large enough for even a slight homophily to show.
SIGNIFICANCE, SLIGHT_HOMOPHILY = 4.0, 0.03


class Likeness(NamedTuple):
    homophily: float
    """The correlation of the features across an edge; 0 if they do not vary."""
    error: float
    """Its standard error if the rows were shuffled."""
    varies: bool


def likeness(adjacency: sparse.csr_array, signal: np.ndarray) -> Likeness:
    degrees = adjacency.sum(axis=1).astype(np.float64)
    centred = signal - (degrees @ signal / max(degrees.sum(), 1e-30)).astype(np.float32)
    if not (spread := float(degrees @ row_squares(centred))) > 1e-9 * degrees.sum():
        return Likeness(0.0, 0.0, False)
    alike = float(np.einsum("ij,ij->i", centred, multiply(adjacency, centred)).sum(dtype=np.float64))
    # With shuffled rows, each edge adds a product of two random rows.
    error = np.linalg.norm(cross(centred, centred) / len(centred)) * np.sqrt(
        2 * np.square(adjacency.data).sum(dtype=np.float64)
    )
    # Rows that are centred together lean apart a little, which matters on a small graph.
    lean = float(degrees @ degrees / degrees.sum() ** 2)
    return Likeness(alike / spread + lean, float(error / spread), True)


def gauge(adjacency: sparse.csr_array, signal: np.ndarray, *, decay: float) -> Outputs:
    """How alike neighbours are, whether chance could explain that, and how far the signal carries."""
    homophily, error, varies = likeness(adjacency, signal)
    probe = signal[:, :PROBE_COLUMNS] - signal[:, :PROBE_COLUMNS].mean(axis=0)
    walk, total, depth = transition(adjacency, None), probe.copy(), 0
    while depth < MAX_DEPTH and np.linalg.norm(probe) > NEGLIGIBLE * np.linalg.norm(total):
        probe = multiply(walk, probe) * np.float32(decay)
        total += probe
        depth += 1
    # A small graph cannot prove its features useless, and keeps them.
    unrelated = not varies or homophily < SIGNIFICANCE * error < SLIGHT_HOMOPHILY
    # A few strong axes can be lost among many that are noise.
    leading = likeness(adjacency, np.ascontiguousarray(signal[:, :LEADING_AXES]))
    unrelated &= leading.homophily <= SIGNIFICANCE * leading.error
    return {"homophily": homophily, "unrelated": unrelated, "varies": varies, "depth": depth}


def embed(propagated: np.ndarray, *, variance: float) -> Outputs:
    """Directions on the principal axes that together hold that share of the variance."""
    points = unit_rows(propagated)
    points -= points.mean(axis=0, dtype=np.float64).astype(np.float32)
    values, axes = principal_axes(cross(points, points), points.shape[1])
    kept = 1 + int(np.searchsorted(values.cumsum(), variance * values.sum()))
    points = multiply(points, axes[:, : max(kept, 8)])
    return {"embedding": unit_rows(points, out=points)}
