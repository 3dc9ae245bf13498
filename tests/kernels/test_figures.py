import numpy as np
import pytest

import naive
from xnlp_kernels.hubness import k_occurrence, skewness
from xnlp_kernels.risk import areas, risk_curve
from xnlp_kernels.search.trust import trust_scores, vote


def test_the_known_areas():
    confidence, wrong = np.array([0.9, 0.8, 0.8, 0.8, 0.5, 0.5]), np.array([0, 1, 0, 0, 1, 0], bool)
    assert areas(risk_curve(confidence, wrong), 2) == pytest.approx((0.212037, 0.123148), abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_risk_equals_the_naive_one_in_any_row_order(seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 80)
    confidence = random.integers(random.choice([1, 4, 1000]), size=count) / 3
    wrong = random.random(count) < random.choice([0, 0.3, 1])
    curve, order = risk_curve(confidence, wrong), random.permutation(count)
    np.testing.assert_allclose(curve, naive.risk_curve(confidence, wrong), atol=1e-12)
    np.testing.assert_allclose(areas(curve, wrong.sum()), naive.areas(confidence, wrong), atol=1e-12)
    np.testing.assert_array_equal(risk_curve(confidence[order], wrong[order]), curve)
    draws = random.integers(count, size=(5, count))
    expected = [naive.risk_curve(confidence[rows], wrong[rows]) for rows in draws]
    np.testing.assert_allclose(risk_curve(confidence[draws], wrong[draws]), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_hubness_and_the_vote_equal_the_naive_ones(seed):
    random = np.random.default_rng(seed)
    references = int(random.integers(1, 50))
    neighbours = random.integers(references, size=random.integers(1, 12, 2))
    counts = k_occurrence(neighbours, references)
    assert counts.tolist() == [(neighbours == row).sum() for row in range(references)]
    for stated in counts, counts[counts > 0]:
        np.testing.assert_allclose(skewness(stated, references), naive.skewness(counts), atol=1e-12)
    assert vote(neighbours % 4, 4).tolist() == [naive.vote(list(row)) for row in neighbours % 4]


@pytest.mark.parametrize(
    ("ally", "rival", "trust"),
    [(1, 3, 0.75), (3, 1, 0.25), (0, 0, 0.5), (0, 2, 1), (-3, -1, 0.75), (-1, 1, 1), (np.inf, 1, 0), (1, np.inf, 1)],
)
def test_trust_by_hand(ally, rival, trust):
    assert trust_scores(np.array([ally], float), np.array([rival], float)) == [trust]
