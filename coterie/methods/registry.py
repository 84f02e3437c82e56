"""Finds a method by name, and makes `auto`'s choice."""

from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from coterie.errors import InputError
from coterie.methods.chance import NO_STRUCTURE, check_structure
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.settings import Model, Settings

WITHOUT_K = ("leiden", "louvain")


class Choice(NamedTuple):
    name: str
    options: dict[str, Any]
    reason: str | None = None
    """Why `auto` picked this method."""


def choose(settings: Settings, has_features: bool) -> Choice:
    if settings.method != "auto":
        return Choice(settings.method, settings.set)
    if has_features:
        return Choice("fused", settings.set, "the nodes have features")
    if settings.k is not None:
        return Choice("fused", settings.set, "k is given")
    return Choice("leiden", {"resolution": "fit"} | settings.set, "the nodes have no features")


def load(name: str, options: dict[str, Any], k: int | None) -> tuple[ModuleType, Model]:
    """A method's module and its validated options."""
    if k is not None and name in WITHOUT_K:
        raise InputError(f"{name} finds the number of communities itself. Drop k, or use the method fused.")
    module = import_module(f"coterie.methods.{name}")
    return module, module.Options.parse(options, f"Settings of {name}")


def separate(nodes: int) -> Outputs:
    return {"labels": np.arange(nodes, dtype=np.int32)}


def solve(run: Runner, problem: Problem, choice: Choice, edges: int) -> tuple[Model, Solution]:
    name, given, reason = choice
    method, options = load(name, given, problem.k)
    if problem.k is not None and problem.k > problem.nodes:
        raise InputError(f"k is {problem.k}, but the graph has only {problem.nodes} nodes. Lower k.")
    if not edges:
        notice = "The graph has no edges, so each node is a community of its own."
        labels = run(separate, problem.nodes)["labels"]
        return options, Solution(labels, resolution=1.0, connected=True, notices=(notice,))
    solution: Solution = method.solve(run, problem, options)
    notices = (f"auto chose {name} because {reason}.", *solution.notices) if reason else solution.notices
    if not run(check_structure, problem.adjacency, solution.labels, seed=problem.seed)["structured"]:
        notices += (NO_STRUCTURE,)
    return options, replace(solution, notices=notices)
