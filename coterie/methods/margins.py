"""How clearly the points of an embedding belong to their communities."""

import numpy as np

from coterie.methods.kmeans import centres_of
from coterie.methods.linear import row_squares
from coterie.methods.neighbours import nearest
from coterie.methods.parallel import blocks


def squares_to_centres(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [row_squares(points[part] - centres[labels[part]]) for part in blocks(len(points), 16384)]
    )


def margins(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """1 at the community's centre, falling to 0 where another centre is as near. 0 if there is no other."""
    centres = centres_of(points, labels, int(labels.max()) + 1)
    if len(centres) == 1:
        return np.zeros(len(labels), np.float32)
    found, squares = nearest(points, centres, 2)
    rival = np.where(found[:, 0] == labels, squares[:, 1], squares[:, 0])
    return (1 - squares_to_centres(points, labels, centres) / rival.clip(1e-12)).clip(0, 1)
