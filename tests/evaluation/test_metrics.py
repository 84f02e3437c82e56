"""Every metric against scikit-learn, igraph or its formula written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn import metrics as reference

from coterie.evaluation.external import score_against_truth
from coterie.evaluation.metrics import score
from tests.graphs import equal_groups, planted
from tests.methods.test_modularity import as_igraph

label_pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=40)


def sets(labels):
    return [set(np.flatnonzero(labels == label)) for label in np.unique(labels)]


def literal_best_match(first, second):
    f1 = np.array([[2 * len(one & other) / (len(one) + len(other)) for other in second] for one in first])
    return (f1.max(axis=0).mean() + f1.max(axis=1).mean()) / 2


@given(label_pairs)
def test_scores_against_truth(pairs):
    true, found = np.array(pairs).T
    scores = score_against_truth(found, np.arange(len(true)), true)
    table = reference.cluster.contingency_matrix(true, found)
    expected = {
        "nmi": reference.normalized_mutual_info_score(true, found),
        "nmi_geometric": reference.normalized_mutual_info_score(true, found, average_method="geometric"),
        "ari": reference.adjusted_rand_score(true, found),
        "fmi": reference.fowlkes_mallows_score(true, found),
        "acc": table[linear_sum_assignment(table, maximize=True)].sum() / len(true),
        "best_match_f1": literal_best_match(sets(true), sets(found)),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("communities", [3, 5, 9])
def test_macro_f1_is_scikit_learns_after_matching(communities):
    random = np.random.default_rng(communities)
    true = random.choice(5, 2000, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    found = np.where(
        random.random(2000) < 0.6, (true + 1) % communities, random.integers(communities, size=2000)
    )
    classes, matched = linear_sum_assignment(reference.cluster.contingency_matrix(true, found), maximize=True)
    renamed = np.full(communities, -1)
    renamed[matched] = classes
    expected = reference.f1_score(true, renamed[found], labels=range(5), average="macro")
    assert score_against_truth(found, np.arange(2000), true)["macro_f1"] == pytest.approx(expected)


def test_overlapping_truth_and_nodes_without_truth():
    labels = np.array([0, 0, 0, 1, 1, 1, 2, 2])
    scores = score_against_truth(labels, np.array([0, 1, 2, 2, 3, 4]), np.array([0, 0, 0, 1, 1, 1]))
    assert scores["scored_nodes"] == 5
    assert scores["nmi"] == pytest.approx(1)
    assert scores["best_match_f1"] == pytest.approx(
        literal_best_match([{0, 1, 2}, {2, 3, 4}], [{0, 1, 2}, {3, 4}])
    )


def test_chance_level_exposes_many_small_communities():
    true, found = np.random.default_rng(0).integers(6000, size=(2, 30_000))
    scores = score_against_truth(found, np.arange(len(true)), true)
    assert scores["nmi"] > 0.7
    assert scores["nmi_chance"] == pytest.approx(scores["nmi"], abs=0.002)
    assert abs(scores["ari"]) < 0.001


@pytest.mark.parametrize("seed", range(4))
def test_scores_without_truth(seed):
    random = np.random.default_rng(seed)
    labels = np.append(random.integers(6, size=199), 6) * 10
    graph, points = (
        planted(equal_groups(4, 50), seed=seed),
        random.standard_normal((200, 5)).astype(np.float32),
    )
    dense = graph.toarray()
    conductances = [
        dense[inside][:, ~inside].sum() / min(dense[inside].sum(), dense[~inside].sum())
        for inside in (labels == label for label in np.unique(labels))
    ]
    expected = {
        "modularity": as_igraph(graph).modularity(labels, "weight"),
        "conductance": np.mean(conductances),
        "dbi": reference.davies_bouldin_score(points, labels),
        "silhouette": reference.silhouette_score(points, labels),
    }
    assert score(graph, labels, points) == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_the_sampled_silhouette_is_near_the_whole_one():
    groups = equal_groups(5, 1400)
    points = (np.random.default_rng(0).standard_normal((7000, 3)) + groups[:, None]).astype(np.float32)
    assert score(planted(groups), groups, points)["silhouette"] == pytest.approx(
        reference.silhouette_score(points, groups), abs=0.02
    )
