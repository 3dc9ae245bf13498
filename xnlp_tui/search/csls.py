"""CSLS (Conneau et al. 2018) ranks by 2 d(x, y) - m_x - m_y, m being the mean distance to the k nearest.

A query's own m_x changes no order. References are searched in bands of similar m_y by the plain distance, deeper and
deeper, until the rest of a band cannot enter the result. So this search is exact too.
"""

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.search.nearest import NONE
from xnlp_tui.core.events import listening, progress
from xnlp_tui.search.index import Index, reference_blocks
from xnlp_tui.search.threads import slices
from xnlp_tui.search.vectors import Vectors

_BANDS = 8
_FOUND_AT_ONCE = 1 << 20


def csls_neighbours(
    references: Vectors,
    radii: Float64,
    metric: str,
    queries: Vectors,
    k: int,
    left_out: Int64 | None,
    groups: Int64 | None = None,
) -> tuple[Int64, Float64]:
    """Rows and their plain distances, in the order of CSLS. `radii` holds each reference's m. Slots may stay NONE."""
    skipped = np.full(len(queries), NONE) if left_out is None else left_out
    rows, distances = np.full((len(queries), k), NONE), np.full((len(queries), k), np.inf)
    bands = np.array_split(
        np.argsort(radii, kind="stable"), min(len(radii), _BANDS * len(reference_blocks(references)))
    )
    with progress("Reducing hubs", len(bands)) as advance:
        for band in map(np.sort, bands):
            index = Index(
                references[band], np.zeros(len(band), np.int64), metric, band if groups is None else groups[band]
            )
            waiting, depth = np.arange(len(queries)), min(k, len(band))
            while len(waiting):
                unsure = []
                for some in (waiting[part] for part in slices(len(waiting), 1 + _FOUND_AT_ONCE // depth)):
                    with listening(lambda _: None):
                        found = index.search(queries[some], depth, leaders=1, left_out=skipped[some])
                    found_rows = np.where(found.rows == NONE, NONE, band[found.rows])
                    both = np.hstack([rows[some], found_rows]), np.hstack([distances[some], found.distances])
                    best = np.lexsort((both[0], 2 * both[1] - radii[both[0]]))[:, :k]
                    best_rows, best_distances = (np.take_along_axis(each, best, axis=1) for each in both)
                    last = 2 * best_distances[:, -1] - radii[best_rows[:, -1]]
                    sure = (last < 2 * found.distances[:, -1] - radii[band].max()) | (depth == len(band))
                    sure |= found.rows[:, -1] == NONE  # the band has no more
                    rows[some[sure]], distances[some[sure]] = best_rows[sure], best_distances[sure]
                    unsure.append(some[~sure])
                    advance(0)
                waiting, depth = np.concatenate(unsure), min(3 * depth, len(band))
            advance(1)
    return rows, distances
