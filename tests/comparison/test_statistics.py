import numpy as np
import pytest
from scipy import optimize, stats

from xnlp_tui.evaluation.significance import Z, fisher, holm, mcnemar, tango, wilson


@pytest.mark.parametrize("most", [6, 60, 20_000])
def test_the_exact_tests_and_wilsons_interval_equal_scipys(most):
    for one, other, third, fourth in (
        np.random.default_rng(0).integers(most * (most > 99) * 0.97, most, (20, 4)).tolist()
    ):
        test = stats.binomtest(one, one + other) if one + other else None
        assert mcnemar(one, other) == pytest.approx(test.pvalue if test else 1, rel=1e-8)
        if test:
            assert wilson(one, one + other) == pytest.approx(tuple(test.proportion_ci(method="wilson")))
        expected = stats.fisher_exact([[one, other], [third, fourth]]).pvalue
        assert fisher(one, one + other, third, third + fourth) == pytest.approx(expected, rel=1e-6)


def test_holm_stops_at_the_first_that_it_keeps():
    assert holm([0.04, 0.012, 0.026, 0.016]).tolist() == [False, True, False, True]


@pytest.mark.parametrize(("fixed", "broken", "rows"), [(7, 1, 21), (1, 1, 30), (86, 150, 1600)])
def test_tangos_ends_are_where_a_score_test_begins_to_reject(fixed, broken, rows):
    def score(difference):
        def loss(lost):
            shares = np.array([lost + difference, lost, 1 - 2 * lost - difference])
            return -np.log(shares) @ [fixed, broken, rows - fixed - broken]

        bounds = max(0, -difference), (1 - difference) / 2
        lost = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-12}).x
        return (fixed - broken - rows * difference) / np.sqrt(rows * (2 * lost + difference * (1 - difference)))

    assert list(map(score, tango(fixed, broken, rows))) == pytest.approx([Z, -Z], abs=1e-5)


def test_tangos_interval_holds_with_few_rows_that_differ():
    draws = np.random.default_rng(0).multinomial(60, [0.05, 0.01, 0.94], 1000).tolist()
    assert np.mean([low <= 0.04 <= high for low, high in (tango(*each[:2], 60) for each in draws)]) >= 0.94
    assert tango(0, 0, 50) == pytest.approx((-(Z**2) / (50 + Z**2), Z**2 / (50 + Z**2)))
    assert (tango(9, 0, 9)[1], tango(0, 9, 9)[0]) == (1, -1)
