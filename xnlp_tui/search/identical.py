"""Finds identical vectors, so that each is searched once. One that is missed costs only time."""

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.search.threads import slices
from xnlp_tui.search.vectors import Vectors

_VALUES_AT_ONCE = 1 << 17


def first_identical(vectors: Vectors, keys: Int64) -> Int64:
    """For each row, the first that has the same vector and the same key."""
    firsts, by_norm = np.arange(len(vectors)), np.argsort(vectors.squared_norms)
    ties = np.flatnonzero(np.diff(vectors.squared_norms[by_norm]) == 0)
    if not len(ties):
        return firsts
    rows, values, most = (
        np.union1d(by_norm[ties], by_norm[ties + 1]),
        vectors.values,
        _VALUES_AT_ONCE // vectors.width + 1,
    )
    # Sorting by a projection brings identical rows together, even among others of the same norm.
    direction = np.cos(np.arange(vectors.width) ** 2.0).astype(np.float32)
    along = np.concatenate([np.einsum("ij,j", values[rows[some]], direction) for some in slices(len(rows), most)])
    rows = rows[np.lexsort((keys[rows], along, vectors.squared_norms[rows]))]
    is_new = np.append(True, keys[rows[1:]] != keys[rows[:-1]])
    for some in slices(len(rows) - 1, most):
        sorted_values = values[rows[some.start : some.stop + 1]]
        is_new[1:][some] |= (sorted_values[1:] != sorted_values[:-1]).any(axis=1)
    firsts[rows] = rows[is_new][is_new.cumsum() - 1]
    return firsts
