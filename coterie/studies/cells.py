"""One cell of a study: a method with its settings and a seed, on one network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coterie.errors import CoterieError, InputError
from coterie.methods import registry
from coterie.methods.baselines import BASELINES, SVD_DIMENSIONS
from coterie.methods.baselines_supervised import CLASSIFIERS
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.methods.svd_features import project
from coterie.pipeline.network import Network
from coterie.settings import METHOD_NAMES, Model, Settings
from coterie.sources.fetching import is_remote
from coterie.studies.model import Cell, Input, Study, check_known
from coterie.studies.scoring import assess, assess_classes, classes_in, count_communities, profile
from coterie.tasks.memory import for_labelling


class NotTriedError(CoterieError):
    """The network lacks something that the cell needs."""


@dataclass(frozen=True)
class Subject:
    """A network in the store."""

    tables: Outputs
    network: Network
    weighted: bool
    true_k: int | None
    reduced_features: Any | None

    @classmethod
    def of(cls, run: Runner, tables: Outputs) -> "Subject":
        network, reduced = Network.from_tables(run, tables), None
        if not network.edges.shape[0]:
            raise InputError("The graph has no edges, so there is nothing to compare.")
        if network.features is not None:
            reduced = run(project, network.features, rank=SVD_DIMENSIONS, seed=0)["projected"]
        facts = run(profile, network.edges, tables.get("truth"))
        return cls(tables, network, facts["weighted"], facts["true_k"], reduced)

    @property
    def nodes(self) -> int:
        return self.network.nodes.shape[0]

    def split(self, run: Runner, name: str) -> Any:
        return run.view(classes_in, self.tables["truth"], self.tables["splits"], name)


def options_of(cell: Cell) -> Model | None:
    """The cell's validated settings. Those of `auto` can be known only with the graph."""
    method, has_k = cell.run.method, bool(cell.run.k or cell.run.k_from)
    check_known("method", [method], [*METHOD_NAMES, *BASELINES, *CLASSIFIERS])
    if method in METHOD_NAMES:
        return None if method == "auto" else registry.load(method, cell.settings, 1 if has_k else None)[1]
    if has_k != (method in BASELINES and BASELINES[method].needs_k):
        raise InputError(
            f"{method} takes no k. Drop it." if has_k else f"{method} needs a k. Give it k or k_from."
        )
    return (BASELINES.get(method) or CLASSIFIERS[method])[0].parse(cell.settings, f"Settings of {method}")


def check_cells(study: Study, where: str) -> None:
    """Find a wrong method or setting before any work is done."""
    for cell in study.cells():
        try:
            if cell.seed == 0:
                options_of(cell)
        except InputError as error:
            raise InputError(f"{where}, run {cell.run.title!r}: {error}") from None


def is_missing(network: Input) -> bool:
    return not (is_remote(network.input) or Path(network.input).expanduser().exists())


def check_some_input(study: Study) -> None:
    first, *others = networks = list(study.networks.values())
    if all(map(is_missing, networks)):
        rest = ", and the study's other networks are missing too" if others else ""
        raise InputError(f"{first.input}: no such file{rest}. Check the path.")


def check_applies(cell: Cell, subject: Subject) -> None:
    run, supervised = cell.run, cell.run.method in CLASSIFIERS
    if subject.network.features is None and (supervised or run.needs == "features"):
        raise NotTriedError("The nodes have no features.")
    if run.needs == "weights" and not subject.weighted:
        raise NotTriedError("All edges weigh the same.")
    if run.most_nodes and subject.nodes > run.most_nodes:
        raise NotTriedError(f"It is run only up to {run.most_nodes:,} nodes.")
    if subject.true_k is None and (supervised or run.k == "truth"):
        raise NotTriedError("The network has no true communities.")
    if supervised and "splits" not in subject.tables:
        raise NotTriedError("The network has no train, validation and test splits.")


def memory_for(cell: Cell, subject: Subject) -> int:
    method = cell.run.method
    extra = BASELINES[method].extra_bytes(subject.nodes, options_of(cell)) if method in BASELINES else 0
    return for_labelling(subject.tables, method.removeprefix("igraph-")) + extra


def told(cell: Cell) -> str:
    """What a method is given beyond the graph and its features."""
    if cell.run.method in CLASSIFIERS:
        return "the true classes of the train and validation splits"
    if cell.run.k_from:
        return f"the k that {cell.run.k_from} found"
    return {None: "", "truth": "the true k"}.get(cell.run.k, "a fixed k")  # type: ignore[arg-type]


def choose_k(run: Runner, study: Study, cell: Cell, subject: Subject, device: str) -> int | None:
    if not cell.run.k_from:
        return subject.true_k if cell.run.k == "truth" else cell.run.k
    source = study.source_of_k(cell)
    check_applies(source, subject)
    found = solve(run, source, subject, choose_k(run, study, source, subject, device), device)
    return run(count_communities, found.labels)["communities"]


def solve(run: Runner, cell: Cell, subject: Subject, k: int | None, device: str) -> Solution:
    method, network = cell.run.method, subject.network
    columns = 0 if network.vocabulary is None else network.vocabulary.shape[0]
    problem = Problem(network.adjacency, network.features, subject.nodes, columns, k, cell.seed, device)
    if method in CLASSIFIERS:
        known = (subject.split(run, name) for name in ("train", "validation"))
        return CLASSIFIERS[method][1](run, problem, options_of(cell), *known)
    if method in BASELINES:
        if k is not None and k > subject.nodes:
            raise InputError(f"k is {k}, but the graph has only {subject.nodes} nodes. Lower k.")
        return BASELINES[method].solve(run, problem, options_of(cell))
    settings = Settings.parse({"method": method, "k": k, "seed": cell.seed, "set": cell.settings}, cell.title)
    choice = registry.choose(settings, problem.features is not None)
    return registry.solve(run, problem, choice, network.edges.shape[0])[1]


def measure(run: Runner, cell: Cell, subject: Subject, solution: Solution) -> dict[str, float]:
    if cell.run.method in CLASSIFIERS:
        # Any other metric would count the nodes that the classifier was taught.
        return run(assess_classes, solution.labels, subject.split(run, "test"))["metrics"]
    inputs = (solution.labels, solution.embedding, subject.reduced_features, subject.tables.get("truth"))
    return run(assess, subject.network.adjacency, *inputs)["metrics"]
