"""The answers that a file states, as they are read with no run at hand."""

import numpy as np

from xnlp_kernels.arrays import Bool, Float64
from xnlp_tui.core.labels import Labels, LabelSets
from xnlp_tui.core.rows import Rows


def stated_confidence(rows: Rows, is_answered: Bool) -> Float64:
    """A row with no confidence, or no usable answer, ranks last on whatever scale the user's numbers are."""
    assert rows.confidence is not None
    return np.where(is_answered & ~np.isnan(rows.confidence), rows.confidence, -np.inf)


def stated_answers(rows: Rows) -> tuple[Labels, Float64 | None]:
    """The `predicted` column, or else what the probabilities choose; and the confidence in it, if there is any."""
    predicted, stated, is_several = rows.predicted, rows.probabilities, isinstance(rows.labels, LabelSets)
    if stated and not predicted.names:
        classes, values = stated
        predicted = LabelSets.of_matrix(values >= 0.5, classes) if is_several else Labels(classes, values.argmax(1))
    if rows.confidence is not None:
        return predicted, stated_confidence(rows, predicted.present)
    if stated is None:
        return predicted, None
    if isinstance(predicted, LabelSets):  # that every decision is right
        chance = np.where(predicted.matrix(stated.classes), stated.values, 1 - stated.values).prod(axis=1)
        return predicted, np.where(predicted.present, chance, 0.0)
    columns = predicted.among(stated.classes).codes
    return predicted, np.where(columns < 0, 0.0, stated.values[np.arange(len(rows)), columns])
