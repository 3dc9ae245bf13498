"""The loss of a softmax over classes, where some labels may be wrong."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from xnlp_kernels.arrays import Int64

Real = TypeVar("Real", np.float32, np.float64)


def noisy_label_loss(logits: NDArray[Real], labels: Int64, noise: float) -> tuple[float, NDArray[Real]]:
    """Minus the log-likelihood, and its gradient by the logits.

    A label is random with probability `noise`, so a row that is far out stops pulling.
    """
    gradient, own = softmax(logits, axis=1), (np.arange(len(labels)), labels)
    clean = (1 - noise) * gradient[own]
    likelihoods = clean + max(noise / logits.shape[1], float(np.finfo(logits.dtype).tiny))
    gradient[own] -= 1
    gradient *= (clean / likelihoods)[:, None]
    return -float(np.log(likelihoods).sum(dtype=np.float64)), gradient
