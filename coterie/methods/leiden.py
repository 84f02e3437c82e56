"""`leiden`: modularity maximisation whose communities are always connected."""

from typing import Annotated, Literal

from pydantic import Field

from coterie.methods.louvain import partition
from coterie.methods.modularity import LEIDEN_PASSES
from coterie.methods.resolution import fit_partition
from coterie.methods.stage import Problem, Runner, Solution
from coterie.settings import Model


class Options(Model):
    resolution: Annotated[float, Field(gt=0)] | Literal["fit"] = 1.0


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    resolution = options.resolution
    if resolution == "fit":
        return Solution(run(fit_partition, problem.adjacency, seed=problem.seed)["labels"], connected=True)
    found = run(partition, problem.adjacency, resolution=resolution, passes=LEIDEN_PASSES, seed=problem.seed)
    return Solution(found["labels"], resolution=resolution, connected=True)
