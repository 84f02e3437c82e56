"""The soft-modularity loss (Eq. 12 to 14 of the soft-modularity paper), and the optimiser that climbs it."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.optim.adam import adam

from coterie.methods.devices import to_tensor
from coterie.methods.linear import Matrix, multiply
from coterie.methods.parallel import map_blocks

WEIGHTS_PER_BLOCK = 400_000


class Operator:
    """A fixed matrix on a device. `operator @ tensor` is differentiable in the tensor."""

    def __init__(self, matrix: Matrix, device: str, *, symmetric: bool = False) -> None:
        self.matrix, self.device = matrix, device
        self._on_device = None if device == "cpu" else to_tensor(matrix, device)
        self._transposed = self if symmetric else None

    @property
    def transposed(self) -> "Operator":
        if self._transposed is None:
            matrix = self.matrix.T
            self._transposed = Operator(matrix.tocsr() if sparse.issparse(matrix) else matrix, self.device)
        return self._transposed

    def times(self, dense: torch.Tensor) -> torch.Tensor:
        """The product alone, outside autograd."""
        if self._on_device is not None:
            return self._on_device @ dense.detach()
        return torch.from_numpy(multiply(self.matrix, dense.detach().numpy()))

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(dense, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: torch.Tensor, operator: Operator) -> torch.Tensor:
        context.operator = operator
        return operator.times(dense)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.operator.transposed.times(gradients[0]), None


class SoftModularity:
    """Q' = tr(PᵀBP) / 2M of soft memberships P, without ever forming B."""

    def __init__(self, adjacency: sparse.csr_array, device: str) -> None:
        degrees = adjacency.sum(axis=1)
        self.adjacency = Operator(adjacency, device, symmetric=True)
        self.degrees = to_tensor(degrees, device)
        self.total = float(degrees.sum(dtype=np.float64))

    def __call__(self, memberships: torch.Tensor) -> torch.Tensor:
        fixed = memberships.detach()
        pull = self.adjacency.times(fixed).addr_(self.degrees, self.degrees @ fixed, alpha=-1 / self.total)
        # B is symmetric, so the gradient is 2·BP: one sparse product serves both it and the value.
        half = (memberships * pull).sum() / self.total
        return 2 * half - half.detach()


class Adam:
    """torch's fused Adam. `torch.optim.Adam` itself would spend over a second importing torch's compiler."""

    def __init__(self, parameters: list[torch.Tensor], rate: float, weight_decay: float = 0.0) -> None:
        self.parameters, self.rate, self.weight_decay = parameters, rate, weight_decay
        self.means = [torch.zeros_like(parameter) for parameter in parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in parameters]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in parameters]

    def step(self, gradients: list[torch.Tensor]) -> None:
        roles = (self.parameters, gradients, self.means, self.squares)
        flat = [[tensor.detach().reshape(-1) for tensor in tensors] for tensors in roles]
        count = -(-len(max(flat[0], key=len)) // WEIGHTS_PER_BLOCK) if self.parameters[0].is_cpu else 1
        shares = [zip(*(tensor.tensor_split(count) for tensor in tensors), strict=True) for tensors in flat]
        map_blocks(self._update, zip(*shares, strict=True))
        for step in self.steps:
            step += 1

    def _update(self, share: tuple[tuple[torch.Tensor, ...], ...]) -> None:
        parameters, gradients, means, squares = map(list, share)
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            [step.clone() for step in self.steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
