"""softmod's encoder (Eq. 7) and its similarities (Eq. 8 and 9), in plain torch and fused for the CPU."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse

from coterie.methods import gcn_kernels as kernels
from coterie.methods.kmeans import averaging_matrix
from coterie.methods.linear import Matrix, multiply, scale_rows
from coterie.methods.panels import multiply_twice
from coterie.methods.parallel import blocks, map_blocks
from coterie.methods.soft_modularity import Operator

DENSE_ABOVE = 0.25
ROWS_PER_BLOCK = 704


def initial_parameters(inputs: int, dimensions: int, depth: int, seed: int) -> dict[str, np.ndarray]:
    """Glorot weights, zero biases and PReLU slopes of 0.25, layer by layer."""
    random, parameters = np.random.default_rng(seed), {}
    for layer in range(1, depth + 1):
        rows = inputs if layer == 1 else dimensions
        limit = (6 / (rows + dimensions)) ** 0.5
        parameters[f"weight_{layer}"] = (2 * random.random((rows, dimensions), np.float32) - 1) * limit
        parameters[f"bias_{layer}"] = np.zeros(dimensions, np.float32)
        parameters[f"slope_{layer}"] = np.full(dimensions, 0.25, np.float32)
    return parameters


def normalised_adjacency(adjacency: sparse.csr_array) -> sparse.csr_array:
    """D^-½ (A + I) D^-½."""
    looped = sparse.csr_array(adjacency + sparse.eye_array(adjacency.shape[0], dtype=np.float32))
    factors = looped.sum(axis=1) ** -0.5
    looped.data *= factors[looped.indices]
    return scale_rows(looped, factors)


class Gcn:
    """Parameters are the weight, bias and slope of each layer in turn."""

    def __init__(self, adjacency: sparse.csr_array, features: Matrix, device: str) -> None:
        smoothing, self.device = normalised_adjacency(adjacency), device
        self.smoothing = Operator(smoothing, device, symmetric=True)
        if not isinstance(features, np.ndarray) and features.nnz > DENSE_ABOVE * np.prod(features.shape):
            features = features.toarray()
        # Smoothing would fill sparse features in. Dense ones lose nothing by being smoothed once and for all.
        self.presmoothed = isinstance(features, np.ndarray)
        self.features = Operator(multiply(smoothing, features) if self.presmoothed else features, device)
        self._groups: np.ndarray | None = None

    def averaging(self, groups: np.ndarray, count: int) -> Operator:
        if groups is not self._groups:
            self._groups, self._averaging = groups, Operator(averaging_matrix(groups, count), self.device)
        return self._averaging

    def embed(self, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
        signal: Any = self.features
        for layer in range(len(parameters) // 3):
            weight, bias, slope = parameters[3 * layer : 3 * layer + 3]
            signal = signal @ weight
            if layer or not self.presmoothed:
                signal = self.smoothing @ signal
            signal = torch.prelu(signal + bias, slope)
        squares = signal.square().sum(dim=1, keepdim=True)
        return signal * (squares.clamp_min(kernels.VANISHED).rsqrt() * (squares > kernels.VANISHED))

    def similarities(self, embedding: torch.Tensor, groups: np.ndarray, count: int) -> torch.Tensor:
        return embedding @ (self.averaging(groups, count) @ embedding).T


Backward = Callable[[np.ndarray], list[np.ndarray]]


class _ByHand(torch.autograd.Function):
    """Joins autograd to a function of arrays that returns its value and its own backward pass."""

    @staticmethod
    def forward(context: Any, function: Callable[..., Any], *inputs: torch.Tensor) -> torch.Tensor:
        value, context.by_hand = function(*(tensor.detach().numpy() for tensor in inputs))
        return torch.from_numpy(value)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *map(torch.from_numpy, context.by_hand(gradients[0].contiguous().numpy()))


class FusedGcn(Gcn):
    """The same values and gradients in few passes over memory. A call overwrites the last one's results."""

    def __init__(self, adjacency: sparse.csr_array, features: Matrix, device: str) -> None:
        super().__init__(adjacency, features, device)
        self.parts = blocks(adjacency.shape[0], max(ROWS_PER_BLOCK, adjacency.shape[0] // 256))
        self._arrays: dict[tuple[str, int], np.ndarray] = {}

    def embed(self, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
        return _ByHand.apply(self._embed, *parameters)

    def similarities(self, embedding: torch.Tensor, groups: np.ndarray, count: int) -> torch.Tensor:
        return _ByHand.apply(partial(self._similarities, self.averaging(groups, count)), embedding)

    def _array(self, name: str, layer: int, shape: tuple[int, ...]) -> np.ndarray:
        if (name, layer) not in self._arrays:
            self._arrays[name, layer] = torch.empty(
                shape, dtype=torch.float32
            ).numpy()  # Unlike numpy's, aligned to cache lines.
        return self._arrays[name, layer]

    def _embed(self, *parameters: np.ndarray) -> tuple[np.ndarray, Backward]:
        layers = [parameters[start : start + 3] for start in range(0, len(parameters), 3)]
        shape, last = (self.parts[-1].stop, len(parameters[1])), len(layers) - 1
        sums, outputs = (
            [self._array(name, at, shape) for at in range(last + 1)] for name in ("sum", "output")
        )
        inputs, scales = [self.features.matrix, *outputs], np.ones(shape[0], np.float32)
        smoothing = self.smoothing.matrix

        def activate(layer: int, part: slice) -> None:
            _, bias, slope = layers[layer]
            kernels.activate(
                sums[layer][part], bias, slope, layer == last, outputs[layer][part], scales[part]
            )

        for layer, (weight, _, _) in enumerate(layers):
            if layer:
                multiply(smoothing, _product(inputs[layer], weight, outputs[layer]), sums[layer])
            elif self.presmoothed:
                _product(inputs[layer], weight, sums[layer])
            else:
                multiply_twice(smoothing, inputs[layer], weight, sums[layer])
            map_blocks(partial(activate, layer), self.parts)

        def deactivate(layer: int, gradient: np.ndarray, part: slice) -> np.ndarray:
            _, bias, slope = layers[layer]
            return kernels.deactivate(
                sums[layer][part], bias, slope, layer == last, gradient[part], scales[part]
            )

        def backward(gradient: np.ndarray) -> list[np.ndarray]:
            found: list[np.ndarray] = []
            for layer in range(last, -1, -1):
                bias, slope = np.sum(map_blocks(partial(deactivate, layer, gradient), self.parts), axis=0)
                weight = layers[layer][0]
                of_weight = self._array("weight", layer, weight.shape)
                if layer:
                    smoothed = multiply(smoothing, sums[layer], self._array("gradient", 0, shape))
                    _product(inputs[layer].T, smoothed, of_weight)
                    gradient = _product(smoothed, weight.T, sums[layer])
                elif self.presmoothed:
                    _product(inputs[layer].T, sums[layer], of_weight)
                else:
                    multiply_twice(self.features.transposed.matrix, smoothing, sums[layer], of_weight)
                found[:0] = of_weight, bias, slope
            return found

        return outputs[last], backward

    def _similarities(self, averaging: Operator, embedding: np.ndarray) -> tuple[np.ndarray, Backward]:
        centres = multiply(averaging.matrix, embedding)
        similarities = np.empty((len(embedding), len(centres)), np.float32)
        map_blocks(lambda part: np.matmul(embedding[part], centres.T, out=similarities[part]), self.parts)

        def backward(gradient: np.ndarray) -> list[np.ndarray]:
            pulls = np.sum(map_blocks(lambda part: gradient[part].T @ embedding[part], self.parts), axis=0)
            total, shares = self._array("gradient", 0, embedding.shape), averaging.transposed.matrix

            def spread(part: slice) -> None:
                np.matmul(gradient[part], centres, out=total[part])
                starts = shares.indptr[part.start : part.stop + 1]
                kernels.add_product(starts, shares.indices, shares.data, pulls, total[part])

            map_blocks(spread, self.parts)
            return [total]

        return similarities, backward


def _product(matrix: np.ndarray, dense: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`multiply`, in blocks small enough to share a short dense matrix among cores."""
    parts = blocks(len(matrix), min(ROWS_PER_BLOCK, max(64, -(-len(matrix) // 2))))
    map_blocks(lambda part: np.matmul(matrix[part], dense, out=out[part]), parts)
    return out
