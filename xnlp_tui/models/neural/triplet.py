"""The triplet loss (Sato et al., eq. 5), and the draw of its positives and negatives."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xnlp_kernels.arrays import Int64

MARGINS = {"l2": 1.0, "cos": 0.005, "dot": 0.01}


def triplet_loss(anchors: Tensor, positives: Tensor, negatives: Tensor, metric: str) -> Tensor:
    gaps = _distances(anchors, positives, metric) - _distances(anchors, negatives, metric)
    return (gaps + MARGINS[metric]).relu().sum() / max(1, len(anchors))


def _distances(a: Tensor, b: Tensor, metric: str) -> Tensor:
    if metric == "l2":
        norms: Tensor = torch.linalg.vector_norm(a - b, dim=1)  # unlike a square root, it has a gradient at 0
        return norms
    return 1 - functional.cosine_similarity(a, b) if metric == "cos" else -(a * b).sum(dim=1)


class TripletSampler:
    def __init__(self, classes: Int64) -> None:
        self._order = np.argsort(classes, kind="stable")  # each class is a stretch of this
        self._places = np.argsort(self._order)
        sizes = np.bincount(classes)
        self._sizes, self._starts = sizes[classes], (np.cumsum(sizes) - sizes)[classes]

    def draw(self, rows: Int64, random: np.random.Generator) -> tuple[Int64, Int64, Int64]:
        """Anchors, and for each another row of its class and a row of another. A class's only row is no anchor."""
        anchors = rows[self._sizes[rows] > 1]
        starts, sizes = self._starts[anchors], self._sizes[anchors]
        positives = starts + random.integers(sizes - 1)
        positives += positives >= self._places[anchors]
        negatives = random.integers(len(self._order) - sizes)
        negatives += sizes * (negatives >= starts)
        return anchors, self._order[positives], self._order[negatives]
