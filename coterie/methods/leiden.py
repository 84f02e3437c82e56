"""`leiden`: modularity maximisation whose communities are always connected."""

from typing import Annotated, Literal

from pydantic import Field

from coterie.methods.louvain import partition
from coterie.methods.modularity import LEIDEN_PASSES
from coterie.methods.resolution import fit_resolution
from coterie.methods.stage import Problem, Runner, Solution
from coterie.settings import Model


class Options(Model):
    resolution: Annotated[float, Field(gt=0)] | Literal["fit"] = 1.0


def solve(run: Runner, problem: Problem, options: Options) -> Solution:
    resolution, notices = options.resolution, ()
    if resolution == "fit":
        fitted = run(fit_resolution, problem.adjacency, seed=problem.seed)
        notices = (f"Resolution {fitted['resolution']:.3g} describes this graph best.",)
        return Solution(fitted["labels"], resolution=fitted["resolution"], connected=True, notices=notices)
    found = run(partition, problem.adjacency, resolution=resolution, passes=LEIDEN_PASSES, seed=problem.seed)
    return Solution(found["labels"], resolution=resolution, connected=True)
