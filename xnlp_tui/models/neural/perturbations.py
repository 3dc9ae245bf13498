"""The perturbations of Kitada and Iyatomi. Norms are L2, for each text, over its real tokens.

`real` is (texts, T). Padding and a zero gradient get no perturbation.
"""

import torch
from torch import Tensor
from torch.nn import functional


def along(direction: Tensor, real: Tensor, epsilon: float) -> Tensor:
    """epsilon g / |g| (eq. 7), for a direction of shape (texts, T, ...)."""
    # The square of a confident text's gradient underflows in float32.
    flat = (direction.double().reshape(*real.shape, -1) * real[:, :, None]).flatten(1)
    return (epsilon * functional.normalize(flat, eps=1e-300)).view(direction.shape).to(direction.dtype)


def towards_words(gradient: Tensor, words: Tensor, neighbours: Tensor, real: Tensor, epsilon: float) -> Tensor:
    """Word iAdvT (eq. 8-10): a mix of the directions to each word's `neighbours`, (texts, T, K, dimensions)."""
    directions = functional.normalize(neighbours - words[:, :, None], dim=3)
    alpha = along((directions * gradient[:, :, None]).sum(dim=3), real, epsilon)  # (texts, T, K)
    return (directions * alpha[..., None]).sum(dim=2)


def towards_scores(gradient: Tensor, scores: Tensor, real: Tensor, epsilon: float) -> Tensor:
    """Attention iAdvT (eq. 11-13), with its T x T sum reduced to epsilon c_t g_t / sqrt(sum_j c_j g_j^2).

    c_t counts the tokens whose score differs from token t's.
    """
    scores = scores.masked_fill(~real, torch.inf)
    ordered = scores.sort(dim=1).values
    equal = torch.searchsorted(ordered, scores, right=True) - torch.searchsorted(ordered, scores)
    roots = ((real.sum(dim=1, keepdim=True) - equal) * real).to(gradient.dtype).sqrt()
    return roots * along(roots * gradient, real, epsilon)
