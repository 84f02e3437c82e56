"""Training for `fused`: a linear map of the embedding that raises the soft modularity of its neighbour graph."""

import numpy as np
import torch
from scipy import sparse

from coterie.methods.devices import to_tensor
from coterie.methods.kmeans import averaging_matrix
from coterie.methods.soft_modularity import Adam, Operator, SoftModularity


def fit_map(
    points: np.ndarray,
    labels: np.ndarray,
    graph: sparse.csr_array,
    epochs: int,
    rate: float,
    temperature: float,
    device: str,
) -> np.ndarray:
    """`points`, `labels` and `graph` are those of the sample, so the cost does not grow with the network."""
    inputs, quality = to_tensor(points, device), SoftModularity(graph, device)
    averaging = Operator(averaging_matrix(labels, int(labels.max()) + 1), device)
    weights = torch.eye(points.shape[1], dtype=inputs.dtype, device=device, requires_grad=True)
    optimiser = Adam([weights], rate)
    with torch.enable_grad():
        for _ in range(epochs):
            mapped = torch.nn.functional.normalize(inputs @ weights)
            memberships = torch.softmax(temperature * (averaging @ mapped) @ mapped.T, dim=0).T.contiguous()
            optimiser.step(list(torch.autograd.grad(-quality(memberships), [weights])))
    return weights.detach().cpu().numpy()
