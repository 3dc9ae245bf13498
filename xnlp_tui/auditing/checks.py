"""Audits a run's rows. Vectors that labels have shaped are never used: they put a wrong label among its class."""

from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.auditing.duplicates import find_copies, links_of_texts, links_of_vectors
from xnlp_tui.auditing.findings import Found
from xnlp_tui.auditing.label_errors import NOISE, Neighbourhood, doubt_labels
from xnlp_tui.auditing.out_of_fold import folds_of, logistic_scores
from xnlp_tui.auditing.pool import Pool
from xnlp_tui.auditing.suspects import doubtful_labels, harmful_hubs, outliers
from xnlp_tui.core.events import progress
from xnlp_tui.core.spool import room_for
from xnlp_tui.evaluation.scoring import estimate_leave_one_out
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.neighbours import Scorer
from xnlp_tui.search.hardware import Hardware
from xnlp_tui.search.threads import slices
from xnlp_tui.search.vectors import Vectors

_NEIGHBOURS, _ROWS_AT_ONCE = 20, 1 << 17


def find_all(session: Session, pool: Pool) -> dict[str, Found]:
    manifest, texts, labels = session.run.manifest, pool.texts(), pool.labels.codes
    metric = "l2" if manifest.metric == "l2" else "cos"  # under dot, a row is not even nearest to itself
    spaces = [pool.vectors(view.name) for view in manifest.views if not view.is_supervised]
    out_of_fold = [logistic_scores(vectors, labels, len(pool.labels.names), NOISE) for vectors in spaces]
    if texts is not None and (not spaces or "ngram" in session.run.views):
        out_of_fold.append(_by_ngrams(texts, pool, spaces))
    near = _neighbourhood(spaces[0], metric, session.hardware)
    with progress("Weighing the labels"):
        doubt = doubt_labels(labels, len(pool.labels.names), out_of_fold, near)
    links = links_of_vectors(near, metric) if texts is None else links_of_texts(texts, near)
    return {
        "label": doubtful_labels(doubt, near),
        **find_copies(links, pool.files, pool.numbers, labels),
        "hub": harmful_hubs(near, labels, can_vote=pool.files == 0),
        "outlier": outliers(near),
    }


def _by_ngrams(texts: Sequence[str], pool: Pool, spaces: list[Float32]) -> Float32:
    """Scores out of fold. Where there are no spaces, it adds the texts' topics as one."""
    from xnlp_tui.models.ngram.folds import scores_out_of_fold, topic_vectors
    from xnlp_tui.models.ngram.model import counted_ngrams

    matrix = counted_ngrams(texts)[1]
    if not spaces:
        spaces.append(topic_vectors(matrix))
    return scores_out_of_fold(matrix, pool.labels.codes, len(pool.labels.names), folds_of(pool.labels.codes))


def _neighbourhood(values: Float32, metric: str, hardware: Hardware) -> Neighbourhood:
    vectors, one_class = Vectors.checked(values, "the rows"), np.zeros(len(values), np.int64)
    estimate_leave_one_out(Scorer(vectors, one_class, metric, hardware))
    index, shape = hardware.index(vectors, one_class, metric), (len(values), min(_NEIGHBOURS, len(values) - 1))
    near = Neighbourhood(room_for(shape, np.int64), room_for(shape, np.float64))
    with progress("Finding each row's neighbours", len(values)) as advance:
        for some in slices(len(values), _ROWS_AT_ONCE):
            nearest = index.search(vectors[some], shape[1], leaders=1, left_out=np.arange(some.start, some.stop))
            near.rows[some], near.distances[some] = nearest.rows, nearest.distances
            advance(len(nearest.rows))
    return near
