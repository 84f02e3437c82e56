"""Node classifiers for Table 4 of the UMM paper. They see the classes of the train and validation splits."""

from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse

from coterie.methods.devices import torch_on
from coterie.methods.linear import Matrix, scale_rows
from coterie.methods.propagation import convolve
from coterie.methods.stage import Outputs, Problem, Runner, Solution
from coterie.settings import Model

ROUNDS = (2, 4, 8, 16)


class GcnOptions(Model):
    """The defaults are those of Kipf and Welling 2017."""

    hidden: int = Field(16, ge=1, le=4096, description="the width of the hidden layer")
    dropout: float = Field(0.5, ge=0, lt=1, description="dropout on the hidden layer")
    epochs: int = Field(200, ge=1, description="the number of training steps")
    learning_rate: float = Field(0.01, gt=0, description="Adam's learning rate")
    weight_decay: float = Field(5e-4, ge=0, description="Adam's weight decay")


class PfgcOptions(GcnOptions):
    hidden: int = Field(256, ge=1, le=4096, description="the width of the hidden layer")
    dropout: float = Field(0.0, ge=0, lt=1, description="dropout on the hidden layer")
    epochs: int = Field(100, ge=1, description="the number of training steps")
    weight_decay: float = Field(5e-3, ge=0, description="Adam's weight decay")
    rounds: int | None = Field(
        None, ge=1, le=1000, description="rounds of PFGC; unset, validation picks them"
    )
    self_weight: float = Field(0.5, ge=0, le=1, description="a node's own share in Eq. 7")
    centring: float = Field(1.0, ge=0, le=1, description="the anti-over-smoothing coefficient λ")


def train_classifier(
    adjacency: sparse.csr_array | None,
    features: Matrix,
    train: np.ndarray,
    validation: np.ndarray,
    *,
    device: str,
    **settings: Any,
) -> Outputs:
    with torch_on(device):
        from coterie.methods.baselines_torch import classify

        labels, accuracy = classify(adjacency, features, train, validation, device, **settings)
    return {"labels": labels, "validation_accuracy": accuracy}


def row_shares(features: Matrix) -> sparse.csr_array:
    rows = sparse.csr_array(features)
    return scale_rows(rows, 1 / abs(rows).sum(axis=1).clip(1e-12))


def _gcn(run: Runner, problem: Problem, options: GcnOptions, *known: Any) -> Solution:
    settings = options.model_dump() | {"seed": problem.seed, "device": problem.device}
    features = run.view(row_shares, problem.features)
    return Solution(run(train_classifier, problem.adjacency, features, *known, **settings)["labels"])


def _pfgc_mlp(run: Runner, problem: Problem, options: PfgcOptions, *known: Any) -> Solution:
    training = options.model_dump(include={*GcnOptions.model_fields}) | {"seed": problem.seed}
    encoding = options.model_dump(include={"self_weight", "centring"}) | {"columns": problem.feature_count}

    def attempt(rounds: int) -> Outputs:
        encoded = run(
            convolve, problem.adjacency, problem.features, rounds=rounds, device=problem.device, **encoding
        )
        return run(train_classifier, None, encoded["propagated"], *known, device=problem.device, **training)

    attempts = {rounds: attempt(rounds) for rounds in ([options.rounds] if options.rounds else ROUNDS)}
    best = max(attempts, key=lambda rounds: attempts[rounds]["validation_accuracy"])
    notices = () if options.rounds else (f"{best} rounds did best on the validation split.",)
    return Solution(attempts[best]["labels"], notices=notices)


CLASSIFIERS: dict[str, tuple[type[Model], Any]] = {
    "gcn": (GcnOptions, _gcn),
    "pfgc-mlp": (PfgcOptions, _pfgc_mlp),
}
