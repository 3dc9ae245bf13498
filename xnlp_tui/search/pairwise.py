"""The whole matrix of exact distances, for callers who want one."""

import numpy as np
from numpy.typing import ArrayLike

from xnlp_kernels.arrays import Float64
from xnlp_kernels.search.distance import pairwise
from xnlp_tui.search.checks import check_widths
from xnlp_tui.search.threads import run_all, slices
from xnlp_tui.search.vectors import Vectors, metric_code

_ROWS_PER_TASK = 16


def pairwise_distances(a: ArrayLike, b: ArrayLike, metric: str = "cos") -> Float64:
    """The distance from each row of `a` to each row of `b`, bit for bit as a search reports it."""
    code, left, right = metric_code(metric), Vectors.checked(a, "a"), Vectors.checked(b, "b")
    check_widths("a", left.width, "b", right.width)
    out = np.empty((len(left), len(right)))

    def fill(rows: slice) -> None:
        pairwise(code, left.values[rows], left.squared_norms[rows], right.values, right.squared_norms, out[rows])

    run_all(fill, slices(len(left), _ROWS_PER_TASK))
    return out
