import numpy as np

from coterie.methods.kmeans import kmeans
from coterie.methods.predetection import predetect
from coterie.methods.projection import project
from coterie.methods.propagation import propagate
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.settings import Model


class Options(Model):
    depth: int = 10
    epochs: int = 30


def assign(points: np.ndarray, *, k: int, seed: int) -> Outputs:
    return {"labels": kmeans(points, k, seed, 3).labels}


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    source = problem.adjacency if problem.features is None else problem.features
    signal = run(project, source, dimensions=128, seed=problem.seed)["signal"]
    spread = run(
        propagate, problem.adjacency, signal, columns=signal.shape[1], depth=options.depth, decay=0.8, device="cpu"
    )["propagated"]
    found = run(predetect, problem.adjacency, resolution=0.3, seed=problem.seed)
    k = problem.k or min(7, found["communities"])
    return Solution(run(assign, spread, k=k, seed=problem.seed)["labels"], spread)
