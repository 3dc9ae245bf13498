"""What the rest of xnlp needs of a model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32
from xnlp_tui.core.events import Epoch
from xnlp_tui.core.labels import Labels

Weights = Mapping[str, NDArray[Any] | Sequence[str]]


class Examples(NamedTuple):
    texts: Sequence[str]
    labels: Labels  # dev rows are coded by the names of the training rows


class Encoded(NamedTuple):
    vectors: Float32
    logits: Float32 | None  # (texts, classes), where the model has a classifier


class Model(Protocol):
    def encode(self, texts: Sequence[str]) -> Encoded:
        """A text's result does not depend on the others, but for rounding in a pretrained network."""

    def weights(self) -> Weights:
        """Plain arrays, from which the model can be made again."""


class Fitted(NamedTuple):
    model: Model
    references: Encoded  # the training texts
    curve: list[Epoch]
    own_classes: list[str] | None = None  # the columns of the logits, where the classifier came ready trained


def best_epoch(curve: Sequence[Epoch]) -> int:
    """The first with the highest dev score; the last where there are no dev rows; 0 before any."""
    scores = [epoch.number if epoch.dev_score is None else epoch.dev_score for epoch in curve]
    return scores.index(max(scores)) + 1 if scores else 0
