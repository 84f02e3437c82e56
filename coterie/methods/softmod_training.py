"""softmod's training loop. It imports torch, so import it only inside `torch_on`."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from coterie.methods.contrastive import contrastive_loss
from coterie.methods.devices import to_tensor
from coterie.methods.gcn import FusedGcn, Gcn, initial_parameters
from coterie.methods.kmeans import centres_of, kmeans, lloyd
from coterie.methods.linear import Matrix
from coterie.methods.soft_modularity import Adam, SoftModularity
from coterie.methods.stage import Checkpoint, Outputs

LLOYD_STEPS_PER_EPOCH = 3


@dataclass(frozen=True)
class Recipe:
    """The options that training reads, with the number of centres and the seed."""

    count: int
    seed: int
    dimensions: int
    depth: int
    delta: float
    alpha: float
    epochs: int
    learning_rate: float
    weight_decay: float
    contrastive: str = "none"
    beta: float = 0.0
    tau: float = 1.0


class Training:
    def __init__(
        self,
        adjacency: sparse.csr_array,
        features: Matrix,
        groups: np.ndarray | None,
        recipe: Recipe,
        device: str,
    ) -> None:
        self.adjacency, self.recipe, self.device = adjacency, recipe, device
        self.groups, self.regroups = groups, groups is None
        self.encoder = (FusedGcn if device == "cpu" else Gcn)(adjacency, features, device)
        self.modularity = SoftModularity(adjacency, device)
        start = initial_parameters(features.shape[1], recipe.dimensions, recipe.depth, recipe.seed)
        self.names = list(start)
        self.parameters = [to_tensor(array, device).clone().requires_grad_() for array in start.values()]
        self.optimiser = Adam(self.parameters, recipe.learning_rate, recipe.weight_decay)
        self.best, self.best_groups = [parameter.detach().clone() for parameter in self.parameters], groups
        self.losses: list[float] = []

    def loss(self, epoch: int) -> torch.Tensor:
        """Eq. 7 to 19 at the present weights."""
        recipe = self.recipe
        embedding = self.encoder.embed(self.parameters)
        if self.regroups or self.groups is None:
            self.groups = self._cluster(embedding.detach().cpu().numpy())
        similarities = self.encoder.similarities(embedding, self.groups, recipe.count)
        # Down columns, torch's softmax is vectorised even for a few centres.
        memberships = torch.softmax(recipe.delta * similarities.T, dim=0).T.contiguous()
        loss = -recipe.alpha * self.modularity(memberships)
        if recipe.contrastive == "none":
            return loss
        random = np.random.default_rng([recipe.seed, epoch])
        return loss + recipe.beta * contrastive_loss(
            recipe.contrastive, self.adjacency, embedding, similarities, recipe.tau, random, self.device
        )

    def _cluster(self, points: np.ndarray) -> np.ndarray:
        if self.groups is None:
            return kmeans(points, self.recipe.count, self.recipe.seed, device=self.device).labels
        centres = centres_of(points, self.groups, self.recipe.count)
        return lloyd(points, centres, LLOYD_STEPS_PER_EPOCH, self.device).labels

    def run(self, checkpoint: Checkpoint) -> Outputs:
        if (saved := checkpoint.load()) is not None:
            self._restore(saved)
        lowest = min(self.losses, default=np.inf)
        for epoch in range(len(self.losses), self.recipe.epochs):
            loss = self.loss(epoch)
            self.losses.append(loss.item())
            if self.losses[-1] < lowest:
                lowest, self.best_groups = self.losses[-1], self.groups
                for best, parameter in zip(self.best, self.parameters, strict=True):
                    best.copy_(parameter.detach())
            self.optimiser.step(list(torch.autograd.grad(loss, self.parameters)))
            checkpoint.offer(self._state)
        return {
            **{name: best.cpu().numpy() for name, best in zip(self.names, self.best, strict=True)},
            "embedding": self.encoder.embed(self.best).cpu().numpy(),
            "groups": self.best_groups,
            "losses": np.array(self.losses, np.float32),
            "kept_epoch": self.losses.index(lowest),
        }

    def _tensors(self) -> dict[str, torch.Tensor]:
        adam = self.optimiser
        roles = {
            "present": self.parameters,
            "best": self.best,
            "mean": adam.means,
            "square": adam.squares,
            "step": adam.steps,
        }
        return {
            f"{role}_{name}": tensor.detach()
            for role, tensors in roles.items()
            for name, tensor in zip(self.names, tensors, strict=True)
        }

    def _state(self) -> Outputs:
        return {
            **{name: np.array(tensor.cpu().numpy(), ndmin=1) for name, tensor in self._tensors().items()},
            "groups": self.groups,
            "best_groups": self.best_groups,
            "losses": np.array(self.losses, np.float32),
        }

    def _restore(self, saved: Outputs) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(to_tensor(saved[name], self.device).reshape(tensor.shape))
        self.groups, self.best_groups = saved["groups"], saved["best_groups"]
        self.losses = saved["losses"].tolist()
