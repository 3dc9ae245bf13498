"""The default model's parts, made so that no row's own label shapes what is said about it."""

from collections.abc import Iterator

import numpy as np

from xnlp_kernels.arrays import Float32, Int64
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.model import unit_length
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.models.ngram.svm import Targets, fit_panel, panels_of, signs_of
from xnlp_tui.models.ngram.topics import fit_topics
from xnlp_tui.search.threads import run_all, slices

_UNSEEN = -1.5  # the score of a class that the other folds lack: beyond the margin


def topic_vectors(matrix: Sparse) -> Float32:
    topics = fit_topics(matrix, seed=0)
    vectors = np.empty((len(matrix), topics.shape[1]), np.float32)

    def project(rows: slice) -> None:
        vectors[rows] = unit_length(matrix[rows] @ topics)

    run_all(project, slices(len(matrix), 1_024))
    return vectors


def held_out_scores(matrix: Sparse, targets: Targets, classes: int, folds: Int64) -> Iterator[tuple[Int64, Float32]]:
    """Blocks of rows with their scores. A row whose fold is negative is never fitted, and is scored with the first."""
    scores = scores_out_of_fold(matrix, targets, classes, folds)
    for rows in slices(len(matrix), 1_024):
        yield np.arange(rows.start, rows.stop), scores[rows]


def scores_out_of_fold(matrix: Sparse, labels: Targets, classes: int, folds: Int64) -> Float32:
    """A missing label is negative. Each pair of a class and a fold is one lane of a panel."""
    scores, numbers = np.full((len(labels), classes), _UNSEEN, np.float32), np.unique(np.maximum(folds, 0))

    def fit(some: slice) -> int:
        lane_classes, lane_folds = np.divmod(np.arange(some.start, some.stop), len(numbers))
        held = np.maximum(folds, 0)[:, None] == numbers[lane_folds]
        signs = signs_of(labels, lane_classes) * (~held & (folds >= 0)[:, None])
        panel = fit_panel(matrix, np.arange(len(labels)), signs, seed=0)
        found = matrix @ panel[:-1] + panel[-1]
        for lane in np.flatnonzero((signs > 0).any(axis=0) & (signs < 0).any(axis=0)):
            scores[held[:, lane], lane_classes[lane]] = found[held[:, lane], lane]
        return len(lane_classes)

    with progress("Classifying out of fold", classes * len(numbers)) as advance:
        run_all(fit, panels_of(classes * len(numbers)), advance)
    return scores
