"""The last step of `fused`: each node weighs its own features against its neighbours' communities.

Propagation blurs the borders between communities. This is mean-field inference in a block model with Gaussian
features, which draws them again. What the two kinds of evidence are worth is fitted to the labels found so far.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from coterie.methods.kmeans import centres_of
from coterie.methods.linear import cross, multiply, scale_rows
from coterie.methods.modularity import compact
from coterie.methods.parallel import blocks, map_blocks
from coterie.methods.stage import Outputs

ROUNDS, SHRINKAGE, FITTED_ON = 6, 0.1, 2000
# Beliefs take nodes x communities of memory. The broad scale has far fewer communities unless settings force it.
MOST_COMMUNITIES = 256


def _feature_evidence(signal: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Linear discriminant scores. A node without features gets zeros."""
    centres = centres_of(signal, labels, count).astype(np.float64)
    scatter = (cross(signal, signal) - (centres.T * np.bincount(labels)) @ centres) / len(signal)
    ridge = max(SHRINKAGE * scatter.trace() / len(scatter), 1e-6)
    directions = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), centres.T)
    scores = multiply(signal, directions.astype(np.float32))
    scores -= (centres * directions.T).sum(axis=1) / 2
    scores[~signal.any(axis=1)] = 0
    return scores


def _fit_worths(evidence: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights under which these kinds of evidence best predict the labels (a conditional logit)."""
    nodes = np.arange(len(labels))

    def loss(worths: np.ndarray) -> tuple[float, np.ndarray]:
        chances = log_softmax(np.tensordot(worths, evidence, 1), axis=1)
        slopes = (np.exp(chances) * evidence).sum(axis=(1, 2)) - evidence[:, nodes, labels].sum(axis=1)
        # The prior keeps the weights finite where the labels can be predicted without error.
        return worths @ worths / 20 - chances[nodes, labels].sum(), worths / 10 + slopes

    return minimize(loss, np.ones(2), jac=True, bounds=[(0, None)] * 2, tol=1e-7).x


def refine(adjacency: sparse.csr_array, signal: np.ndarray, labels: np.ndarray, *, keep_all: bool) -> Outputs:
    """With `keep_all`, the labels stay as they are if a community would lose all its nodes."""
    count = int(labels.max()) + 1
    if not 1 < count <= MOST_COMMUNITIES:
        return {"labels": labels}
    # Neighbours are not independent witnesses, so their votes count by the square root of their number.
    votes = scale_rows(adjacency, adjacency.sum(axis=1).clip(1) ** -0.5)
    own, beliefs = _feature_evidence(signal, labels, count), np.eye(count, dtype=np.float32)[labels]
    sample = slice(None, None, -(-len(labels) // FITTED_ON))
    evidence = np.array([own[sample], votes[sample] @ beliefs], np.float64)
    own_worth, vote_worth = _fit_worths(evidence, labels[sample]).tolist()

    def update(part: slice) -> None:
        beliefs[part] += softmax(own_worth * own[part] + vote_worth * around[part], axis=1)
        beliefs[part] /= 2

    for _ in range(ROUNDS):
        around = multiply(votes, beliefs)
        map_blocks(update, blocks(len(labels), 16384))
    refined = compact(beliefs.argmax(axis=1).astype(np.int32))
    return {"labels": labels if keep_all and refined.max() < labels.max() else refined}
