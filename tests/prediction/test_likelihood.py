import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from xnlp_tui.prediction.likelihood import noisy_label_loss


def test_the_loss_is_that_of_a_label_which_may_be_random():
    loss, _ = noisy_label_loss(np.log([[0.7, 0.2, 0.1], [0.5, 0.25, 0.25]]), np.array([0, 2]), 0.3)
    assert loss == pytest.approx(-math.log(0.7 * 0.7 + 0.1) - math.log(0.7 * 0.25 + 0.1))


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_gradient_is_the_slope_of_the_loss(noise):
    random = np.random.default_rng(0)
    logits, labels = 3 * random.normal(size=(6, 4)), random.integers(4, size=6)
    slopes = approx_fprime(logits.ravel(), lambda flat: noisy_label_loss(flat.reshape(6, 4), labels, noise)[0])
    assert noisy_label_loss(logits, labels, noise)[1].ravel() == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_an_impossible_label_has_a_finite_loss(precision):
    loss, gradient = noisy_label_loss(np.array([[0, 5000]], precision), np.array([0]), 0)
    assert math.isfinite(loss)
    assert np.isfinite(gradient).all()
