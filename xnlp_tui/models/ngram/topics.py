"""The main directions of the TF-IDF matrix, by subspace iteration (Halko et al. 2011, algorithm 4.4)."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from xnlp_kernels.arrays import Float32, Int64, aligned
from xnlp_kernels.text.linear import LANES, power_step
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.search.threads import run_all, slices

TOPICS = 128

_MOST_TERMS, _MOST_ROWS, _STEPS = 16_384, 20_000, 2
_NOISE = 1e-10  # of the largest eigenvalue; past the matrix's rank, directions are rounding noise


def fit_topics(matrix: Sparse, seed: int) -> Float32:
    """(the commonest terms, at most 128), strongest first. Each value fits float16, in which it is stored."""
    random = np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(matrix))[:_MOST_ROWS])
    directions = random.random((min(matrix.width, _MOST_TERMS), TOPICS), np.float32)
    directions -= 0.5
    with progress("Finding topics", _STEPS) as advance, threadpool_limits(1, "blas"):  # threads would reorder its sums
        for _ in range(_STEPS):
            run_all(partial(_step, matrix, rows, directions), slices(directions.shape[1], LANES))
            directions = _orthonormal(directions)
            advance(1)
    directions[:] = directions.astype(np.float16)
    return directions


def _step(matrix: Sparse, rows: Int64, directions: Float32, some: slice) -> None:
    count, panel, out = some.stop - some.start, aligned(len(directions), LANES), aligned(len(directions), LANES)
    panel[:, :count], panel[:, count:], out[:] = directions[:, some], 0, 0
    power_step(*matrix.arrays, rows, panel, out, aligned(LANES))
    directions[:, some] = out[:, :count]


def _orthonormal(directions: Float32) -> Float32:
    parts = (directions[some].astype(np.float64) for some in slices(len(directions), 1_024))
    strengths, rotation = np.linalg.eigh(sum(part.T @ part for part in parts))
    real = np.flatnonzero(strengths > _NOISE * strengths[-1])[::-1]
    return np.asarray(directions @ (rotation[:, real] / np.sqrt(strengths[real])).astype(np.float32))
