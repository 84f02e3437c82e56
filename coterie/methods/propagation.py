"""Fractal propagation: one averaging rule, applied again and again. Shards are blocks of feature columns."""

from typing import Any

import numpy as np
from scipy import sparse

from coterie.methods.devices import to_tensor, torch_on
from coterie.methods.linear import Matrix, multiply, row_squares, scale_rows
from coterie.methods.parallel import blocks
from coterie.methods.stage import Outputs, Shards, sharded

COLUMNS_PER_SHARD = 32


def transition(adjacency: sparse.csr_array, self_weight: float | None) -> sparse.csr_array:
    """The averaging rule as a matrix whose rows sum to 1.

    A node keeps `self_weight` of its own value (Eq. 7 of the UMM paper) or, if that is None, counts as one
    more neighbour. A node without neighbours keeps all of it.
    """
    degrees = adjacency.sum(axis=1)
    kept = 1 / (degrees + 1) if self_weight is None else np.where(degrees > 0, self_weight, 1)
    neighbours = scale_rows(adjacency, (1 - kept) / np.where(degrees > 0, degrees, 1))
    return sparse.csr_array(neighbours + sparse.diags_array(kept.astype(np.float32)))


def average(
    walk: sparse.csr_array, values: np.ndarray, rounds: int, decay: float | None, device: str
) -> np.ndarray:
    """Pʳ·H or, with a decay, the sum of decayᵗ·Pᵗ·H for t from 0 to r."""

    def iterate(step: Any, start: Any) -> Any:
        total = start
        for _ in range(rounds):
            total = step(total)
            if decay is not None:
                total *= decay
                total += start
        return total

    if device == "cpu":
        return iterate(lambda dense: multiply(walk, dense), np.ascontiguousarray(values))
    with torch_on(device):
        return iterate(to_tensor(walk, device).matmul, to_tensor(values, device)).cpu().numpy()


def propagate_shard(
    columns: slice, walk: sparse.csr_array, signal: np.ndarray, depth: int, decay: float, device: str
) -> np.ndarray:
    return average(walk, signal[:, columns], depth, decay, device)


def join_columns(parts: list[np.ndarray]) -> Outputs:
    return {"propagated": np.hstack(parts)}


@sharded
def propagate(
    shards: Shards, adjacency: Any, signal: Any, *, columns: int, depth: int, decay: float, device: str
) -> Outputs:
    """Sum the signal over all scales up to `depth`, each `decay` times as heavy as the last."""
    walk = shards.call(transition, adjacency, None)
    parts = shards.map(
        propagate_shard, blocks(columns, COLUMNS_PER_SHARD), walk, signal, depth, decay, device
    )
    return shards.call(join_columns, parts)


def take_columns(columns: slice, signal: Matrix) -> np.ndarray:
    part = signal[:, columns]
    return np.ascontiguousarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float32)


def convolve_shard(
    part: np.ndarray, walk: sparse.csr_array, scales: np.ndarray | None, centring: float, device: str
) -> np.ndarray:
    """Finish the last round's Norm, then average (Eq. 7) and subtract the centre."""
    averaged = average(walk, scale_shard(part, scales), 1, None, device)
    averaged -= centring * averaged.mean(axis=0, dtype=np.float64).astype(np.float32)
    return averaged


def scale_shard(part: np.ndarray, scales: np.ndarray | None) -> np.ndarray:
    return part if scales is None else part * scales


def unit_scales(squares: list[np.ndarray]) -> np.ndarray:
    return 1 / np.sqrt(np.sum(squares, axis=0)).clip(1e-12)[:, None]


@sharded
def convolve(
    shards: Shards,
    adjacency: Any,
    signal: Any,
    *,
    columns: int,
    rounds: int,
    self_weight: float,
    centring: float,
    device: str,
) -> Outputs:
    """PFGC (Algorithm 1 of the UMM paper) of a dense or sparse signal. Shards exchange only row norms."""
    walk, scales = shards.call(transition, adjacency, self_weight), None
    parts = shards.map(take_columns, blocks(columns, max(COLUMNS_PER_SHARD, -(-columns // 16))), signal)
    for _ in range(rounds):
        parts = shards.map(convolve_shard, parts, walk, scales, centring, device)
        scales = shards.call(unit_scales, shards.map(row_squares, parts))
    return shards.call(join_columns, shards.map(scale_shard, parts, scales))
