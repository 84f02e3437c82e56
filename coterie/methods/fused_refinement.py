"""The last steps of `fused`, which draw the borders between communities."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from coterie.methods.fused_evidence import Discriminant, fit_worths
from coterie.methods.kmeans import centres_of, lloyd
from coterie.methods.linear import multiply, scale_rows
from coterie.methods.modularity import compact
from coterie.methods.parallel import blocks, map_blocks
from coterie.methods.stage import Outputs

KMEANS_ROUNDS, ROUNDS = 2, 6
# Beliefs take nodes x communities of time and memory. Labels beyond both these limits stay as they are.
MOST_COMMUNITIES, MOST_BELIEFS = 64, 5_000_000


def assign(points: np.ndarray, labels: np.ndarray, *, device: str) -> Outputs:
    """K-means from the centres of the pre-detected communities. Many rounds would even out their sizes."""
    clusters = lloyd(points, centres_of(points, labels, int(labels.max()) + 1), KMEANS_ROUNDS, device)
    return {"labels": compact(clusters.labels), "centres": clusters.centres}


def refine(adjacency: sparse.csr_array, signal: np.ndarray, labels: np.ndarray, *, keep_all: bool) -> Outputs:
    """Each node weighs its own features against its neighbours' communities, which propagation had blurred.

    This is mean-field inference in a block model with Gaussian features. What the two kinds of evidence are worth is
    fitted to the labels. Those stay as they are if one community would be left or, with `keep_all`, any would be lost.
    """
    count = int(labels.max()) + 1
    if not 1 < count <= max(MOST_COMMUNITIES, MOST_BELIEFS // len(labels)):
        return {"labels": labels}
    # Neighbours are not independent witnesses, so their votes count by the square root of their number.
    votes = scale_rows(adjacency, adjacency.sum(axis=1).clip(1) ** -0.5)
    features = Discriminant(signal, labels)
    own, sample = features.scores(slice(None)), features.sample
    beliefs = np.eye(count, dtype=np.float32)[labels]
    evidence = np.array([own[sample], votes[sample] @ beliefs], np.float64)
    own_worth, vote_worth = fit_worths(evidence, labels[sample])[0]

    def update(part: slice) -> None:
        beliefs[part] += softmax(own_worth * own[part] + vote_worth * around[part], axis=1)
        beliefs[part] /= 2

    for _ in range(ROUNDS):
        around = multiply(votes, beliefs)
        map_blocks(update, blocks(len(labels), 16384))
    refined = compact(beliefs.argmax(axis=1).astype(np.int32))
    return {"labels": refined if refined.max() + 1 >= (count if keep_all else 2) else labels}
