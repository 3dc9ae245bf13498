"""One-vs-rest linear SVMs, fitted 16 at a time. Panels do not interact, so threads change no result."""

import math

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Bool, Float32, Int64, aligned
from xnlp_kernels.text.linear import LANES, descend
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.search.threads import run_all, shares

PENALTY = 0.5  # C
TOLERANCE = 0.1  # of the dual's projected gradient

_MOST_PASSES = 100
_SQUARED_LENGTH = 2  # of a row: its words have unit length, and so have its characters
_SLACK = 0.1  # a row that clears every margin by this much is passed over until the others have settled

Targets = Int64 | Bool  # each row's class, negative if it has none; or (rows, classes), where a row may have several
Signs = NDArray[np.int8]


def panels_of(count: int) -> list[slice]:
    return shares(count, math.ceil(count / LANES))


def signs_of(targets: Targets, classes: Int64) -> Signs:
    """(rows, classes): 1 or -1, or 0 for an unlabelled row."""
    if targets.ndim == 2:
        return np.where(targets[:, classes], np.int8(1), np.int8(-1))
    return np.where(targets[:, None] == classes, np.int8(1), -(targets[:, None] >= 0).astype(np.int8))


def fit_panel(matrix: Sparse, rows: Int64, signs: Signs, seed: int, tolerance: float = TOLERANCE) -> Float32:
    """(terms + 1, LANES), with the intercepts last. `signs` has a line for each of `rows`."""
    lanes, duals = np.zeros((len(rows), LANES), np.int8), np.zeros((len(rows), LANES), np.float32)
    panel, line, violations = aligned(matrix.width + 1, LANES), aligned(LANES), np.zeros(len(rows), np.float32)
    lanes[:, : signs.shape[1]], panel[:] = signs, 0
    ridge, random = np.float32(0.5 / PENALTY), np.random.default_rng(seed)
    curvature, everything = ridge + np.float32(_SQUARED_LENGTH + 1), np.arange(len(rows))
    active = everything
    for number in range(_MOST_PASSES):
        order = random.permutation(active)
        descend(*matrix.arrays, rows, order, lanes, ridge, curvature, duals, panel, violations, line)
        if violations.max(initial=0) > tolerance:
            active = np.flatnonzero(violations > -_SLACK) if number else everything
        elif len(active) < len(rows):
            active = everything
        else:
            break
    return panel


def fit_classifier(matrix: Sparse, targets: Targets, classes: int, seed: int) -> tuple[Float32, Float32]:
    """The coefficients, (terms, classes), and the intercepts."""
    weights, rows = np.empty((matrix.width + 1, classes), np.float32), np.arange(len(matrix))

    def fit(some: slice) -> int:
        signs = signs_of(targets, np.arange(classes)[some])
        weights[:, some] = fit_panel(matrix, rows, signs, seed)[:, : signs.shape[1]]
        return signs.shape[1]

    with progress("Fitting the classifier", classes) as advance:
        run_all(fit, panels_of(classes), advance)
    return weights[:-1], weights[-1]
