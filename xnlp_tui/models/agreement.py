"""Whether attention explains a prediction: its correlation with gradient importance, and a deletion test."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from xnlp_kernels.arrays import Bool, Float64
from xnlp_tui.core.tokens import TokenWeights

DELETED_SHARE = 0.2


@dataclass(frozen=True)
class Deletion:
    """The mean fall in the predicted class's probability when a fifth of the tokens go, by how they are picked."""

    attention: float
    importance: float
    random: float


@dataclass(frozen=True)
class Agreement:
    """Mean correlations, within a text, of attention with gradient importance."""

    texts: int
    undefined: int
    pearson: float | None
    kendall: float | None
    pearson_total: float | None  # with attention not held constant
    deletion: Deletion


@runtime_checkable
class Attentive(Protocol):
    def weigh(self, texts: Sequence[str]) -> list[TokenWeights]: ...

    def probabilities(self, texts: Sequence[str], kept: Sequence[Bool] | None = None) -> Float64: ...


def measure_agreement(model: Attentive, texts: Sequence[str], weighed: Sequence[TokenWeights]) -> Agreement:
    from scipy.stats import kendalltau  # slow to import, and other models never need it

    defined = list(filter(_varies, weighed))
    return Agreement(
        texts=len(defined),
        undefined=len(weighed) - len(defined),
        pearson=_mean([np.corrcoef(text.attention, text.importance)[0, 1] for text in defined]),
        kendall=_mean([kendalltau(text.attention, text.importance).statistic for text in defined]),
        pearson_total=_mean([np.corrcoef(text.attention, text.total_importance)[0, 1] for text in defined]),
        deletion=_deletion_test(model, texts, weighed),
    )


def _varies(text: TokenWeights) -> bool:
    weights = text.attention, text.importance, text.total_importance
    return len(text.spans) > 1 and all(np.ptp(values) > 1e-9 for values in weights)


def _deletion_test(model: Attentive, texts: Sequence[str], weighed: Sequence[TokenWeights]) -> Deletion:
    whole = model.probabilities(texts)
    predicted = np.arange(len(texts)), whole.argmax(axis=1)

    def fall(rankings: Sequence[Float64]) -> float:
        return float(
            (whole - model.probabilities(texts, [_without_top(ranking) for ranking in rankings]))[predicted].mean()
        )

    # Each text seeds its own draw, so that the order of rows cannot matter.
    seeds = (zlib.crc32(text.encode(errors="surrogatepass")) for text in texts)
    random = [np.random.default_rng(seed).random(len(text.spans)) for seed, text in zip(seeds, weighed, strict=True)]
    return Deletion(
        fall([text.attention for text in weighed]), fall([text.importance for text in weighed]), fall(random)
    )


def _without_top(ranking: Float64) -> Bool:
    kept = np.ones(len(ranking), np.bool_)
    kept[np.argsort(-ranking, kind="stable")[: math.ceil(round(DELETED_SHARE * len(ranking), 6))]] = False
    return kept


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
