"""Labelled texts, and parts of them."""

from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Bool
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.splits import stratified_share
from xnlp_tui.models.protocol import Examples

_SPLIT_SEED = 0  # seeds vary the training, never the data


def examples_of(pairs: Sequence[tuple[str, str]], classes: Sequence[str]) -> Examples:
    return Examples([text for text, _ in pairs], Labels.of(label for _, label in pairs).among(classes))


def divided(examples: Examples, share: float) -> tuple[Examples, Examples]:
    """The rest, and a stratified share."""
    aside = stratified_share(examples.labels.codes, share, _SPLIT_SEED)
    return _where(examples, ~aside), _where(examples, aside)


def at_most(examples: Examples, count: int) -> Examples:
    return examples if len(examples.texts) <= count else divided(examples, count / len(examples.texts))[1]


def _where(examples: Examples, chosen: Bool) -> Examples:
    return Examples([examples.texts[row] for row in np.flatnonzero(chosen).tolist()], examples.labels[chosen])
