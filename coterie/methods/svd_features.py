"""Features as both papers take them: as given, or from an SVD."""

from coterie.methods.linear import Matrix, truncated_svd
from coterie.methods.stage import Outputs


def in_range(matrix: Matrix) -> Matrix:
    """The matrix as it is or, if its unit is extreme, scaled to a peak of 1."""
    peak = max(matrix.max(), -matrix.min())
    return matrix if peak == 0 or 0.01 <= peak <= 1e6 else (matrix / peak).astype(matrix.dtype)


def project(matrix: Matrix, *, rank: int, seed: int) -> Outputs:
    """U·Σ of the adjacency or the features, with `rank` columns at most."""
    return {"projected": truncated_svd(in_range(matrix), rank, seed, iterations=7)}
