"""The default model's parts, made so that no row's own label shapes what is said about it."""

import numpy as np
from sklearn.preprocessing import normalize

from xnlp_kernels.arrays import Float32, Int64
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.features import Sparse
from xnlp_tui.models.ngram.model import fit_classifier, fit_topics, quietly

_UNSEEN = -1.5  # the score of a class that the other folds lack: beyond the margin


def topic_vectors(matrix: Sparse) -> Float32:
    with progress("Finding topics"):
        return np.asarray(normalize(matrix @ fit_topics(matrix, seed=0)))


def scores_out_of_fold(matrix: Sparse, labels: Int64, classes: int, folds: Int64) -> Float32:
    """A missing label is negative."""
    scores = np.full((len(labels), classes), _UNSEEN, np.float32)
    numbers = np.unique(folds).tolist()
    with progress("Classifying out of fold", len(numbers)) as advance, quietly():
        for fold in numbers:  # not in threads, where liblinear's fits would share one random generator
            seen, held = (folds != fold) & (labels >= 0), np.flatnonzero(folds == fold)
            if len(known := np.unique(labels[seen])) > 1:
                coefficients, intercepts = fit_classifier(matrix[seen], labels[seen], seed=0)
                scores[np.ix_(held, known)] = matrix[held] @ coefficients + intercepts
            advance(1)
    return scores
