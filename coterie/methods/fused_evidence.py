"""What a node's own features say about its community, and what labels are worth given both edges and features."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from coterie.methods.kmeans import centres_of
from coterie.methods.linear import cross, multiply
from coterie.methods.modularity import as_level
from coterie.methods.resolution import Census

SHRINKAGE, NODES_PER_AXIS = 0.1, 8
# Weights are fitted on a sample of nodes, which is smaller where there are many communities.
MOST_SAMPLED, FEWEST_SAMPLED, SAMPLED_CELLS = 2000, 200, 500_000


class Discriminant:
    """Linear discriminant analysis: each community's features are Gaussian, with one covariance for all."""

    def __init__(self, signal: np.ndarray, labels: np.ndarray) -> None:
        self.signal, self.labels, self.sizes = signal, labels, np.bincount(labels)
        centres = centres_of(signal, labels, len(self.sizes)).astype(np.float64)
        scatter = (cross(signal, signal) - (centres.T * self.sizes) @ centres) / len(signal)
        # With few nodes for its axes, a covariance is mostly noise.
        shrinkage = SHRINKAGE + NODES_PER_AXIS * len(scatter) / len(signal)
        ridge = max(shrinkage * scatter.trace() / len(scatter), 1e-6)
        self.precision = np.linalg.inv(scatter + ridge * np.eye(len(scatter)))
        self.centres, self.directions = centres, self.precision @ centres.T
        wanted = np.clip(SAMPLED_CELLS // len(self.sizes), FEWEST_SAMPLED, MOST_SAMPLED)
        self.sample = np.random.default_rng(0).permutation(len(labels))[:wanted]

    def scores(self, nodes: np.ndarray | slice) -> np.ndarray:
        """Log-likelihoods of each community, up to a constant for each node. Zeros for one without features."""
        points = self.signal[nodes]
        scores = multiply(points, self.directions.astype(np.float32))
        scores -= (self.centres * self.directions.T).sum(axis=1) / 2
        scores[~points.any(axis=1)] = 0
        return scores

    def information(self) -> float:
        """The nats that the features save in naming every node's community."""
        nodes = self.sample[self.sizes[self.labels[self.sample]] > 1]
        own, points, scores = self.labels[nodes], self.signal[nodes], self.scores(nodes)
        # Leave the node out of its own centre, or small communities would always look predictable.
        offsets = (points - self.centres[own]) * points.any(axis=1, keepdims=True)
        stretch = (self.sizes[own] / (self.sizes[own] - 1)) ** 2 - 1
        scores[np.arange(len(nodes)), own] -= stretch * (offsets @ self.precision * offsets).sum(axis=1) / 2
        priors = np.log(self.sizes / len(self.labels))
        cost = fit_worths(scores[None].astype(np.float64), own, priors)[1]
        return float(-priors[own].sum() - cost) * len(self.labels) / len(self.sample)


def fit_worths(
    evidence: np.ndarray, labels: np.ndarray, priors: np.ndarray | float = 0.0
) -> tuple[list[float], float]:
    """The weights under which these kinds of evidence best predict the labels, and the nats left unexplained.

    This is a conditional logit. `evidence` is kinds x nodes x communities.
    """
    nodes = np.arange(len(labels))

    def loss(worths: np.ndarray) -> tuple[float, np.ndarray]:
        chances = log_softmax(np.tensordot(worths, evidence, 1) + priors, axis=1)
        slopes = (np.exp(chances) * evidence).sum(axis=(1, 2)) - evidence[:, nodes, labels].sum(axis=1)
        # The penalty keeps the weights finite where the labels can be predicted without error.
        return worths @ worths / 20 - chances[nodes, labels].sum(), worths / 10 + slopes

    fitted = minimize(loss, np.ones(len(evidence)), jac=True, bounds=[(0, None)] * len(evidence), tol=1e-7)
    return fitted.x.tolist(), fitted.fun


def merit(adjacency: sparse.csr_array, signal: np.ndarray, labels: np.ndarray) -> float:
    """The nats that the labels save in describing the edges to someone who knows the features.

    Features can only make labels cheaper to name. Groups that the edges ignore gain nothing, however sharp they are.
    """
    return Census.of(as_level(adjacency), labels).saving() + Discriminant(signal, labels).information()
