"""The search among references that have several labels each. It runs on this machine's cores."""

from functools import partial
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_kernels.search.label_scan import LabelSets, Sides, scan_labels
from xnlp_kernels.search.nearest import NONE, Nearest
from xnlp_kernels.search.screen import References, pack_queries
from xnlp_tui.core.events import progress
from xnlp_tui.search.index import Index, reference_blocks
from xnlp_tui.search.threads import run_all
from xnlp_tui.search.vectors import Vectors


class NearestByLabel(NamedTuple):
    """Where there is no such reference, the row is NONE and the distance infinite. Ties go to the lower row."""

    rows: Int64  # (queries, k), from near to far
    distances: Float64
    with_rows: Int64  # (queries, labels): the nearest reference that has the label
    with_distances: Float64
    without_rows: Int64  # the nearest that lacks it
    without_distances: Float64


class LabelIndex:
    def __init__(self, vectors: Vectors, has: Bool, metric: str, groups: Int64 | None = None) -> None:
        """`has` is (references, labels)."""
        bits = np.ascontiguousarray(np.packbits(has, axis=1))
        _, firsts, classes = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        self._sets, self._vectors = LabelSets.of(np.ascontiguousarray(has[firsts])), vectors
        self._index = Index(vectors, classes, metric, groups)

    def search(self, queries: Vectors, k: int, left_out: Int64 | None = None) -> NearestByLabel:
        """A query never finds a reference whose group is its `left_out`."""
        nothing, shape = np.full(len(queries), NONE), (len(queries), self._sets.has.shape[1])
        nearest, skipped = Nearest.empty(nothing, k, leaders=1), nothing if left_out is None else left_out
        sides = Sides(np.full(shape, NONE), np.full(shape, np.inf), np.full(shape, NONE), np.full(shape, np.inf))

        def work(references: References, some: slice) -> int:
            asked = pack_queries(references.frame, queries.values[some], queries.squared_norms[some], skipped[some])
            scan_labels(references, asked, self._sets, nearest.part(some), Sides._make(side[some] for side in sides))
            return len(asked.vectors) * len(references.rows.vectors)

        with progress("Searching", len(queries) * len(self._vectors)) as advance:
            for rows in reference_blocks(self._vectors):
                run_all(partial(work, self._index.pack(rows)), self._index.query_blocks(len(queries)), advance)
        lacks = ~self._sets.has[nearest.leader_classes[:, 0]]
        np.copyto(sides.without_rows, nearest.leader_rows, where=lacks)
        np.copyto(sides.without_distances, nearest.leader_distances, where=lacks)
        return NearestByLabel(nearest.rows, nearest.distances, *sides)
