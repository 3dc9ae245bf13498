"""One-vs-rest linear SVMs, fitted 16 at a time. Panels do not interact, so threads change no result.

Among many classes, each SVM meets only the rows that it might confuse, and keeps only its largest weights.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Bool, Float32, Int64, aligned
from xnlp_kernels.text.linear import LANES, descend
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.classifier import Classifier, highest
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.search.threads import run_all, shares, slices

PENALTY = 0.5  # C
TOLERANCE = 0.25  # of the dual's projected gradient; scores are then within about 0.01 of the optimum's
FEW_CLASSES = 256

_MOST_PASSES = 100
_SQUARED_LENGTH = 2  # of a row: its words have unit length, and so have its characters
_CLASS_WEIGHTS, _ALL_WEIGHTS, _DRAFT_WEIGHTS = 2_048, 1 << 24, 128  # the most that are kept
_SAMPLE, _DRAFT_SAMPLE = 1_024, 256  # rows that every SVM meets
_LINES = 4_096  # of a panel, that stay in the cache
_RIVALS = 16  # classes that meet a row because their drafts score it highest

Targets = Int64 | Bool  # each row's class; or (rows, classes), where a row may have several
Signs = NDArray[np.int8]


def panels_of(count: int) -> list[slice]:
    return shares(count, math.ceil(count / LANES))


def signs_of(targets: Targets, rows: Int64, classes: Int64) -> Signs:
    """(rows, classes): 1 where the row has the class, or else -1."""
    has = targets[np.ix_(rows, classes)] if targets.ndim == 2 else targets[rows, None] == classes
    return np.where(has, np.int8(1), np.int8(-1))


def fit_panel(
    matrix: Sparse, rows: Int64, signs: Signs, seed: int, tolerance: float, penalty: float = PENALTY
) -> Float32:
    """(terms + 1, LANES), with the intercepts last. `signs` has a line for each of `rows`, with 0 to leave it out."""
    lanes, duals = np.zeros((len(rows), LANES), np.int8), np.zeros((len(rows), LANES), np.float32)
    panel, line = aligned(matrix.width + 1, LANES), aligned(LANES)
    lanes[:, : signs.shape[1]], panel[:] = signs, 0
    ridge, random = np.float32(0.5 / penalty), np.random.default_rng(seed)
    curvature = ridge + np.float32(_SQUARED_LENGTH + 1)
    for _ in range(_MOST_PASSES):
        order = random.permutation(len(rows))
        if descend(*matrix.arrays, rows, order, lanes, ridge, curvature, duals, panel, line) <= tolerance:
            break
    return panel


def fit_classifier(
    matrix: Sparse,
    rows: Int64,
    targets: Targets,
    classes: int,
    seed: int,
    tolerance: float = TOLERANCE,
    penalty: float = PENALTY,
) -> Classifier:
    """On those rows of the matrix and of the targets."""
    if classes > FEW_CLASSES:
        return _fit_many(matrix, rows, targets, classes, seed, tolerance, penalty)
    weights = np.empty((matrix.width + 1, classes), np.float32)

    def fit(some: slice) -> int:
        signs = signs_of(targets, rows, np.arange(some.start, some.stop))
        weights[:, some] = fit_panel(matrix, rows, signs, seed, tolerance, penalty)[:, : signs.shape[1]]
        return int(signs.shape[1])

    with progress("Fitting the classifier", classes) as advance:
        run_all(fit, panels_of(classes), advance)
    return Classifier(weights[:-1], weights[-1])


def _fit_many(
    matrix: Sparse, rows: Int64, targets: Targets, classes: int, seed: int, tolerance: float, penalty: float
) -> Classifier:
    shuffled = np.random.default_rng(seed).permutation(rows)
    if targets.ndim == 2:
        places, held = np.nonzero(targets[rows])
        members = _rows_by_class(rows[places], held)
    else:
        members = _rows_by_class(rows, np.asarray(targets[rows], np.int64))

    def fitted(task: str, others: Callable[[slice], Int64], most: int, tolerance: float) -> Classifier:
        def fit(some: slice) -> tuple[Sparse, Float32]:
            met = np.union1d(members(some), others(some))
            signs = signs_of(targets, met, np.arange(some.start, some.stop))
            panel = fit_panel(matrix, met, signs, seed, tolerance, penalty)
            return _largest(panel[:-1], signs.shape[1], most), panel[-1, : signs.shape[1]].copy()

        with progress(task, classes) as advance:
            weights, intercepts = zip(
                *run_all(fit, panels_of(classes), lambda part: advance(len(part[1]))), strict=True
            )
        return Classifier(Sparse.stacked(weights).transposed(), np.concatenate(intercepts))

    most = min(_CLASS_WEIGHTS, _ALL_WEIGHTS // classes)
    if len(rows) <= 4 * _SAMPLE:
        return fitted("Fitting the classifier", lambda _: rows, most, tolerance)
    draft = fitted("Drafting the classifier", lambda _: shuffled[:_DRAFT_SAMPLE], _DRAFT_WEIGHTS, 1.0)
    blocks = draft.blocks(len(rows))
    with progress("Finding rival classes", len(rows)) as advance:
        rivals = run_all(
            lambda some: highest(matrix.take(rows[some]) @ draft.coefficients, _RIVALS)[1],
            blocks,
            lambda found: advance(len(found)),
        )
    confusable = _rows_by_class(np.repeat(rows, rivals[0].shape[1]), np.concatenate(rivals).ravel())
    return fitted(
        "Fitting the classifier", lambda some: np.append(confusable(some), shuffled[:_SAMPLE]), most, tolerance
    )


def _rows_by_class(rows: Int64, classes: Int64) -> Callable[[slice], Int64]:
    """From pairs of a row and a class, a function that gives the rows of a run of classes."""
    order = np.argsort(classes)
    rows, classes = rows[order], classes[order]
    return lambda some: rows[slice(*np.searchsorted(classes, [some.start, some.stop]))]


def _largest(panel: Float32, classes: int, most: int) -> Sparse:
    """(classes, terms): each class's weights of the largest size."""
    sample = np.sort(np.abs(panel[:: (stride := 1 + most // 32)]).T)
    floors = sample[:, -min(sample.shape[1], 2 * most // stride)]  # about twice as many lie above
    above = np.concatenate(
        [LANES * some.start + np.flatnonzero(np.abs(panel[some]) > floors) for some in slices(len(panel), _LINES)]
    )
    (all_terms, lanes), kept = np.divmod(above, LANES), []
    for lane in range(classes):
        terms = all_terms[lanes == lane]
        terms = terms if len(terms) > most or not floors[lane] else np.flatnonzero(panel[:, lane])
        sizes = np.abs(weights := panel[terms, lane])
        places = np.flatnonzero(sizes > (np.sort(sizes)[-most - 1] if len(sizes) > most else 0))
        kept.append(Sparse(np.array([0, len(places)]), terms[places].astype(np.int32), weights[places], len(panel)))
    return Sparse.stacked(kept)
