"""Quality, speed and peak memory of softmod and umm, beside literal and stock baselines.

    python benchmarks/papers.py softmod [GRAPH ...]        mean NMI of 5 seeds
    python benchmarks/papers.py softmod-variants [GRAPH ...]
    python benchmarks/papers.py umm [GRAPH ...]            mean NMI of 10 seeds, with the ablation
    python benchmarks/papers.py softmod-speed [GRAPH ...] [--no-baseline]
    python benchmarks/papers.py umm-speed [--no-baseline]  com-DBLP; the baseline takes about 7 minutes

COTERIE_DATA names the folder of public graphs. Each timed run has a fresh process, and its clock starts after
reading the graph and after a short run that loads the compiled code. A time is the median of five runs, or of
those that start within 20 seconds. The tests use the literal equations too.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

ATTRIBUTED = ("cora", "citeseer", "pubmed", "acm", "photo", "computers", "coauthor-cs", "uat", "film")
TABLE_1_KEYS = ("k", "rounds", "dimensions", "semantic_dimensions", "structural_rounds")
TABLE_1 = {
    "karate": (2, 10, 4, 4, 22),
    "dolphins": (2, 10, 4, 4, 10),
    "football": (12, 4, 24, 18, 6),
    "polbooks": (3, 3, 12, 4, 74),
}
DBLP = (5000, 10, 64, 16, 10)
VARIANTS = {
    "defaults": {},
    "2 layers": {"depth": 2},
    "3 layers": {"depth": 3},
    "K-means centres": {"centres": "kmeans"},
    **{name: {"contrastive": name} for name in ("commdgi", "supcon", "magi")},
}


class LiteralSoftmod:
    """Eq. 7 to 15 on PyG's GCNConv, dense features and the dense modularity matrix B."""

    def __init__(self, adjacency, features, groups, dimensions=512, depth=1):
        import torch
        from scipy import sparse
        from torch_geometric.nn import GCNConv

        edges = adjacency.tocoo()
        self.edges, self.weights = torch.tensor(np.array(edges.coords)).long(), torch.tensor(edges.data)
        self.features = torch.tensor(features.toarray() if sparse.issparse(features) else features)
        self.members = [torch.tensor(np.flatnonzero(groups == group)) for group in range(groups.max() + 1)]
        dense = torch.tensor(adjacency.toarray())
        degrees, self.total = dense.sum(dim=1), dense.sum()
        self.b = dense - torch.outer(degrees, degrees) / self.total
        widths = [features.shape[1]] + [dimensions] * (depth - 1)
        self.layers = [(GCNConv(width, dimensions), torch.nn.PReLU(dimensions)) for width in widths]
        self.parameters = [
            parameter for gcn, prelu in self.layers for parameter in (gcn.lin.weight, gcn.bias, prelu.weight)
        ]

    def forward(self, delta=30, alpha=0.001):
        """The loss, the embedding and the soft memberships."""
        import torch

        signal = self.features
        for gcn, prelu in self.layers:
            signal = prelu(gcn(signal, self.edges, self.weights))
        embedding = torch.nn.functional.normalize(signal)
        centres = torch.stack([embedding[members].mean(dim=0) for members in self.members])
        memberships = torch.softmax(delta * embedding @ centres.T, dim=1)
        return -alpha * torch.trace(memberships.T @ self.b @ memberships) / self.total, embedding, memberships

    def train(self, epochs=300):
        """Each epoch's loss, and the labels at the lowest."""
        import torch

        optimiser, losses = torch.optim.Adam(self.parameters, lr=0.001, weight_decay=0.005), []
        for _ in range(epochs):
            optimiser.zero_grad()
            loss, _, memberships = self.forward()
            if loss.item() < min(losses, default=np.inf):
                labels = memberships.argmax(dim=1).numpy()
            losses.append(loss.item())
            loss.backward()
            optimiser.step()
        return losses, labels


def literal_convolution(dense, points, rounds, self_weight, centring):
    """Algorithm 1 and Eq. 7, node by node."""
    for _ in range(rounds):
        mixed = np.array(points, np.float64)
        for node, weights in enumerate(dense):
            if weights.any():
                around = sum(weights[other] * points[other] for other in np.flatnonzero(weights))
                mixed[node] = self_weight * points[node] + (1 - self_weight) * around / weights.sum()
        mixed -= centring * mixed.mean(axis=0)
        points = np.array([row / max(np.linalg.norm(row), 1e-12) for row in mixed])
    return points


def literal_structural_step(dense, points, negatives, alpha, beta, threshold):
    """Eq. 11, node by node."""
    from scipy.special import expit

    def bearing(node, other):
        distance = np.linalg.norm(points[other] - points[node])
        return (points[other] - points[node]) / (distance or 1), distance - threshold

    moved = np.array(points, np.float64)
    for node, weights in enumerate(dense):
        pull, push = np.zeros((2, points.shape[1]))
        for other in np.flatnonzero(weights):
            unit, excess = bearing(node, other)
            pull += alpha * unit * excess * weights[other] / weights.sum()
        for other in negatives[node]:
            unit, excess = bearing(node, other)
            push += beta * unit / (max(excess**2, 0.01) * len(negatives[node]))
        moved[node] += expit(pull) - expit(push)
    return moved


def stock_umm(adjacency, k, rounds, dimensions, semantic_dimensions, structural_rounds):
    """umm from scikit-learn, SciPy and umap-learn as they come. Unseeded, UMAP uses all cores."""
    from scipy.special import expit
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd
    from umap import UMAP

    walk, random = normalize(adjacency, "l1"), np.random.default_rng(0)
    left, strengths, _ = randomized_svd(adjacency, dimensions, random_state=0)
    points = left * strengths
    for _ in range(rounds):
        points = (points + walk @ points) / 2
        points = normalize(points - 0.5 * points.mean(axis=0))
    with warnings.catch_warnings(action="ignore"):
        points = UMAP(n_components=semantic_dimensions, learning_rate=0.1).fit_transform(points)
    for _ in range(structural_rounds):
        offsets = points[random.integers(len(points), size=(len(points), 5))] - points[:, None]
        distances = np.linalg.norm(offsets, axis=2, keepdims=True).clip(1e-12)
        push = (offsets / distances / np.maximum(distances**2, 0.01)).mean(axis=1)
        points = points + expit(0.1 * (walk @ points - points)) - expit(0.01 * push)
    return KMeans(k, n_init=1, random_state=0).fit_predict(points)


def load(name, data=None):
    """A public graph's adjacency and features, and a function that scores labels against its truth."""
    from coterie.evaluation.external import score_against_truth
    from coterie.pipeline.network import to_adjacency
    from coterie.readers.files import read
    from coterie.settings import Reading

    data = data or Path(os.environ["COTERIE_DATA"])
    if name in TABLE_1:
        path, truth = data / f"classic/{name}.gml", "value"
    elif name == "dblp":
        path, truth = data / "snap/com-dblp.ungraph.txt.gz", str(data / "snap/com-dblp.all.cmty.txt.gz")
    else:
        path, truth = (
            data / (f"planetoid/{name}" if name in ATTRIBUTED[:3] else f"attributed/{name}.npz"),
            None,
        )
    graph = read(path, Reading(truth=truth))
    members, communities = (column.to_numpy() for column in graph.truth)
    adjacency = to_adjacency(graph.edges, len(graph.nodes))
    return adjacency, graph.features, lambda labels: score_against_truth(labels, members, communities)


def mean_scores(graph, method, seeds, **options):
    """The mean NMI, its deviation, the mean ARI, NMI of shuffled labels and number of communities."""
    from coterie import detect

    (adjacency, features, score), rows = graph, []
    for seed in range(seeds):
        labels = detect(adjacency, features, method, seed=seed, device="cpu", **options).labels
        found = score(labels)
        rows.append((found["nmi"], found["ari"], found["nmi_chance"], len(np.unique(labels))))
    nmi, ari, chance, communities = np.mean(rows, axis=0)
    return {"nmi": nmi, "spread": np.std(rows, axis=0)[0], "ari": ari, "chance": chance, "k": communities}


def umm_variants(name):
    table = dict(zip(TABLE_1_KEYS, TABLE_1[name], strict=True))
    alone = table | {"semantic": False, "structural": False}
    return {
        "Table 1": table,
        "defaults, k given": {"k": table["k"]},
        "PFGC alone": alone,
        "SVD alone": alone | {"propagation": False},
    }


def print_quality(method, names, seeds, variants):
    print("| Graph | Settings | NMI | ARI | Shuffled NMI | Communities |\n|---|---|---|---|---|---|")
    for name in names:
        graph = load(name)
        for title, options in variants(name).items():
            cells = "{nmi:.3f} ± {spread:.3f} | {ari:.3f} | {chance:.3f} | {k:.1f}"
            print(
                f"| {name} | {title} | {cells.format(**mean_scores(graph, method, seeds, **options))} |",
                flush=True,
            )


def measure(program, name):
    from coterie import detect
    from coterie.methods import softmod
    from coterie.methods.predetection import predetect
    from coterie.methods.stage import InMemory

    adjacency, features, score = load(name)
    dblp = dict(zip(TABLE_1_KEYS, DBLP, strict=True))

    def run(short):
        if program == "softmod":
            return detect(adjacency, features, program, device="cpu", epochs=2 if short else 300).labels
        if program == "literal":
            labels = InMemory()(predetect, adjacency, resolution=0.3, seed=0)["labels"]
            groups = softmod.filter_communities(labels, coefficient=0.5, k=None)["groups"]
            return LiteralSoftmod(adjacency, features, groups).train(2 if short else 300)[1]
        graph, options = (adjacency[:5000, :5000], dblp | {"k": 500}) if short else (adjacency, dblp)
        if program == "stock":
            return stock_umm(graph, **options)
        return detect(graph, None, program, device="cpu", **options).labels

    run(short=True)
    times = []
    while len(times) < 5 and sum(times) < 20:
        start = time.perf_counter()
        labels = run(short=False)
        times.append(time.perf_counter() - start)
    seconds = np.median(times)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": seconds, "peak": peak / 1e9, **score(labels)}))


def print_speed(programs, names):
    print(
        "| Graph | Program | Seconds | Times ours | Peak GB | NMI | ARI | Shuffled NMI |\n" + "|---" * 8 + "|"
    )
    for name in names:
        ours = None
        for program in programs:
            result = json.loads(subprocess.check_output([sys.executable, __file__, "measure", program, name]))
            ours = ours or result["seconds"]
            cells = "{seconds:.2f} | {ratio:.1f} | {peak:.2f} | {nmi:.3f} | {ari:.3f} | {nmi_chance:.3f}"
            print(
                f"| {name} | {program} | {cells.format(ratio=result['seconds'] / ours, **result)} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "table", choices=["softmod", "softmod-variants", "umm", "softmod-speed", "umm-speed", "measure"]
    )
    parser.add_argument("graphs", nargs="*")
    parser.add_argument("--no-baseline", action="store_true")
    arguments = parser.parse_args()
    if "COTERIE_DATA" not in os.environ:
        parser.error("set COTERIE_DATA to the folder of public graphs")
    graphs, programs = arguments.graphs, 1 if arguments.no_baseline else 2
    match arguments.table:
        case "softmod":
            print_quality("softmod", graphs or ATTRIBUTED, 5, lambda _: {"defaults": {}})
        case "softmod-variants":
            print_quality("softmod", graphs or ["cora"], 3, lambda _: VARIANTS)
        case "umm":
            print_quality("umm", graphs or TABLE_1, 10, umm_variants)
        case "softmod-speed":
            print_speed(("softmod", "literal")[:programs], graphs or ["cora", "citeseer"])
        case "umm-speed":
            print_speed(("umm", "stock")[:programs], ["dblp"])
        case "measure":
            measure(*graphs)


if __name__ == "__main__":
    main()
