"""Chooses among the candidates of `fused`: broad communities, fine ones, or those of the edges alone.

Most networks have groups within groups, and then the broad ones are what people mean by communities. The edges
between fine communities tell whether there is such an order. Where there is none, the shortest description wins.
"""

import numpy as np
from scipy import sparse

from coterie.methods.contingency import contingency
from coterie.methods.fused_evidence import merit
from coterie.methods.fused_refinement import assign, refine
from coterie.methods.fused_signal import likeness
from coterie.methods.margins import margins
from coterie.methods.modularity import LEIDEN_PASSES, aggregate, as_level, maximise, mixing, unsigned
from coterie.methods.resolution import fit_communities, merge_communities
from coterie.methods.stage import Outputs

# Broad communities are real if they keep this share of their modularity on the edges between fine ones.
NESTED = 0.18
# Communities account for the features if the edges between them keep less than this share of the homophily.
LEFT_OVER = 0.5
# From this mean margin on, the embedding alone tells communities apart.
SEPARATED = 0.45


def is_nested(adjacency: sparse.csr_array, fine: np.ndarray, broad: np.ndarray) -> bool:
    between = aggregate(as_level(adjacency), unsigned(fine), int(fine.max()) + 1)
    shares = mixing(between, contingency(fine, broad).argmax(axis=1).astype(np.int32))
    # Chance must not count on edges inside a fine community, since there are none here.
    barred = mixing(between, np.arange(len(between.degrees), dtype=np.int32)).expected
    kept = shares.inside - (shares.expected - barred) / (1 - barred)
    return kept > NESTED * max(1e-6, mixing(adjacency, broad).modularity())


def _edges_suffice(
    adjacency: sparse.csr_array, signal: np.ndarray, edges: np.ndarray, broad: np.ndarray
) -> bool:
    """Whether the features say nothing about the links that run between the edges' own communities."""
    if is_nested(adjacency, edges, broad):
        return False
    crossing = np.repeat(edges, np.diff(adjacency.indptr)) != edges[adjacency.indices]
    between = sparse.csr_array(
        (adjacency.data * crossing, adjacency.indices, adjacency.indptr), adjacency.shape
    )
    return likeness(between, signal).homophily <= LEFT_OVER * abs(likeness(adjacency, signal).homophily)


def choose_scale(
    adjacency: sparse.csr_array,
    signal: np.ndarray,
    points: np.ndarray,
    broad: np.ndarray,
    fine: np.ndarray | None,
    edges: np.ndarray,
    *,
    device: str,
) -> Outputs:
    """The winner's name and its refined labels. Without `fine`, the broad labels count as real."""
    ordered = fine is None or is_nested(adjacency, fine, broad)
    if ordered and not _edges_suffice(adjacency, signal, edges, broad):
        return {"scale": "broad", "labels": broad, "weighed": False}
    if fine is not None and margins(points, fine).mean() >= SEPARATED:
        fine = assign(points, fine, device=device)["labels"]
    candidates = {
        scale: refine(adjacency, signal, labels, keep_all=False)["labels"]
        for scale, labels in (("fine", fine), ("broad", broad), ("edges", edges))
        if labels is not None
    }
    merits = {scale: merit(adjacency, signal, labels) for scale, labels in candidates.items()}
    # Finer communities nearly always describe more, so only the edges' own can unseat an order that is real.
    best = "broad" if ordered and merits["broad"] >= merits["edges"] else max(merits, key=merits.__getitem__)
    return {"scale": best, "labels": candidates[best], "weighed": True}


def simplify(
    adjacency: sparse.csr_array, signal: np.ndarray, labels: np.ndarray, untrained: np.ndarray | None
) -> Outputs:
    """Rejoin communities that only noise had parted, and undo a training that made the description longer."""
    candidates = [labels] if untrained is None else [labels, untrained]
    merged = merge_communities(as_level(adjacency), labels)
    if 0 < merged.max() < labels.max():
        candidates.append(refine(adjacency, signal, merged, keep_all=False)["labels"])
    if len(candidates) > 1:
        labels = max(candidates, key=lambda each: merit(adjacency, signal, each))
    return {"labels": labels}


def weigh(adjacency: sparse.csr_array, signal: np.ndarray, labels: np.ndarray) -> Outputs:
    return {"merit": merit(adjacency, signal, labels)}


def follow_edges(adjacency: sparse.csr_array, *, seed: int) -> Outputs:
    """The same choice of scale, by the edges alone."""
    level = as_level(adjacency)
    fine, broad = fit_communities(level, seed), maximise(level, 1.0, seed, passes=LEIDEN_PASSES)
    return {"labels": broad if is_nested(adjacency, fine, broad) else fine}
