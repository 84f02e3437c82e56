"""Nearest-neighbour search by Euclidean distance."""

import numpy as np
from numba import njit

from coterie.methods.devices import to_tensor, torch_on
from coterie.methods.linear import row_squares
from coterie.methods.parallel import blocks, map_blocks

SCORES_PER_BLOCK = 200_000
SCORES_PER_GPU_BLOCK = 250_000_000


@njit(nogil=True, cache=True)
def _keep_smallest(scores: np.ndarray, found: np.ndarray, values: np.ndarray) -> None:
    """Each row's smallest scores and their columns, in rising order. Of equal scores the first wins."""
    last = found.shape[1] - 1
    for row in range(len(scores)):
        best, columns = values[row], found[row]
        for place in range(last + 1):
            best[place], columns[place] = np.inf, place
        worst = best[last]
        for column, score in enumerate(scores[row]):
            if score < worst:
                place = last
                while place > 0 and best[place - 1] > score:
                    best[place], columns[place] = best[place - 1], columns[place - 1]
                    place -= 1
                best[place], columns[place] = score, column
                worst = best[last]


def nearest(
    points: np.ndarray, candidates: np.ndarray, count: int, device: str = "cpu"
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, its `count` nearest candidates and their squared distances, nearest first. Exact."""
    found, squares = np.empty((len(points), count), np.int32), np.empty((len(points), count), np.float32)
    # |p - c|² - |p|² is one product of [p, 1] with [-2c, |c|²].
    right = np.vstack([-2 * candidates.T, row_squares(candidates)]).astype(np.float32, order="C")

    def left(part: slice) -> np.ndarray:
        return np.hstack([points[part], np.ones((part.stop - part.start, 1))], dtype=np.float32)

    if device == "cpu":
        parts = blocks(len(points), max(64, SCORES_PER_BLOCK // len(candidates)))
        map_blocks(lambda part: _keep_smallest(left(part) @ right, found[part], squares[part]), parts)
    else:
        with torch_on(device):
            on_device = to_tensor(right, device)
            for part in blocks(len(points), SCORES_PER_GPU_BLOCK // len(candidates)):
                best = (to_tensor(left(part), device) @ on_device).topk(count, largest=False)
                squares[part], found[part] = best.values.cpu().numpy(), best.indices.cpu().numpy()
    squares += row_squares(points)[:, None]
    return found, np.maximum(squares, 0, out=squares)
