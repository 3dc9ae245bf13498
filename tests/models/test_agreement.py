import numpy as np
import pytest

from xnlp_tui.core.tokens import TokenWeights
from xnlp_tui.models.agreement import measure_agreement


class FirstTokenDecides:
    def probabilities(self, texts, kept=None):
        sure = [kept is None or not len(kept[row]) or kept[row][0] for row in range(len(texts))]
        return np.array([[0.9, 0.1] if each else [0.3, 0.7] for each in sure])


def weights(attention, importance):
    spans, known = [(0, 1)] * len(attention), np.ones(len(attention), bool)
    return TokenWeights(spans, known, np.array(attention), np.array(importance), np.array(attention))


def test_agreement_by_hand():
    weighed = [
        weights([0.5, 0.3, 0.2], [0.2, 0.5, 0.3]),  # r = -1/2, tau = -1/3
        weights([0.6, 0.4], [0.9, 0.1]),  # both 1
        weights([0.5, 0.5], [0.1, 0.9]),  # undefined, as attention is even
        weights([], []),
    ]
    measured = measure_agreement(FirstTokenDecides(), list("abcd"), weighed)
    assert (measured.texts, measured.undefined) == (2, 2)
    assert (measured.pearson, measured.kendall, measured.pearson_total) == pytest.approx((1 / 4, 1 / 3, 1))
    assert (measured.deletion.attention, measured.deletion.importance) == pytest.approx((0.6 * 3 / 4, 0.6 / 4))


def test_a_random_deletion_takes_a_fifth_of_the_tokens():
    even = weights([0.1] * 10, [0.1] * 10)
    measured = measure_agreement(FirstTokenDecides(), list(map(str, range(2000))), [even] * 2000)
    assert (measured.pearson, measured.deletion.random) == (None, pytest.approx(0.6 / 5, abs=0.015))
