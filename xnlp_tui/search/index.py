"""Labelled references in blocks, and the search of every block of queries against each of them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_kernels.nearest import NONE, Nearest, merge
from xnlp_kernels.scan import scan
from xnlp_kernels.screen import References, pack_references, plan_references
from xnlp_kernels.tile import COLUMNS, ROWS, SHAPE
from xnlp_tui.events import progress
from xnlp_tui.search.threads import run_all, shares, slices, thread_count
from xnlp_tui.search.vectors import Vectors, metric_code

# A task is one block of each. These sizes keep it under a tenth of a second, with its queries in the L2 cache.
_BLOCK_BYTES, _BLOCK_ROWS = 64 << 20, 1 << 16
_QUERY_BLOCK_BYTES, _QUERY_BLOCK_ROWS = 512 << 10, 256
_KEPT_BYTES = 512 << 20  # packed blocks beyond this are packed anew for each search
_BYTES_WORTH_A_THREAD = 2 << 20
_FEWEST_DIMENSIONS_FOR_BYTES = 32


class _Task(NamedTuple):
    panels: slice
    queries: slice
    into: Nearest


class Index:
    def __init__(self, vectors: Vectors, classes: Int64, metric: str, block_rows: int | None = None) -> None:
        self._vectors, self._classes, self._metric = vectors, classes, metric_code(metric)
        self._blocks = slices(len(vectors), block_rows or min(_BLOCK_ROWS, _BLOCK_BYTES // (4 * vectors.width)))
        self._packed: dict[int, References] = {}
        self._in_bytes = SHAPE.add_bytes is not None and vectors.width >= _FEWEST_DIMENSIONS_FOR_BYTES

    def search(
        self, queries: Vectors, k: int, *, leaders: int = 2, wanted: Int64 | None = None, left_out: Int64 | None = None
    ) -> Nearest:
        """Each query's k nearest references, the leaders of its nearest classes, and the leader of its wanted class.

        A query never finds its `left_out` row.
        """
        nothing = np.full(len(queries), NONE)
        wanted, left_out = (nothing if given is None else given for given in (wanted, left_out))
        query_blocks = self._query_blocks(len(queries))
        # With fewer blocks of queries than threads, each lane takes its own share of the references.
        lane_count = min(thread_count() // len(query_blocks), self._vectors.values.nbytes // _BYTES_WORTH_A_THREAD)
        lanes = [Nearest.empty(wanted, k, leaders) for _ in range(max(1, lane_count))]

        with progress("Searching", len(queries) * len(self._vectors)) as advance:
            for rows in self._blocks:
                panels = shares(math.ceil((rows.stop - rows.start) / COLUMNS), len(lanes))
                tasks = [
                    _Task(share, block, lane.part(block))
                    for lane, share in zip(lanes, panels, strict=False)
                    for block in query_blocks
                ]
                while tasks:
                    tasks = self._run(tasks, self._pack(rows), queries, left_out, advance)
        for lane in lanes[1:]:
            merge(lanes[0], lane)
        return lanes[0]

    def _run(
        self,
        tasks: list[_Task],
        references: References,
        queries: Vectors,
        left_out: Int64,
        advance: Callable[[int], None],
    ) -> list[_Task]:
        """Returns the tasks that are left because bytes screened badly. From then on, the index uses float32."""

        def work(task: _Task) -> int:
            block, part = queries[task.queries], references.part(task.panels)
            if references.frame.in_bytes and not self._in_bytes:
                return 0
            if scan(part, block.values, block.squared_norms, left_out[task.queries], task.into):
                return len(block) * len(part.order)
            self._in_bytes = False
            return 0

        return [task for task, pairs in zip(tasks, run_all(work, tasks, advance), strict=True) if not pairs]

    def _query_blocks(self, count: int) -> list[slice]:
        """Whole tiles, in a number of blocks that the threads share evenly."""
        most = min(_QUERY_BLOCK_ROWS, _QUERY_BLOCK_BYTES // (4 * self._vectors.width))
        blocks = math.ceil(count / most)
        if blocks > thread_count():
            blocks += -blocks % thread_count()
        return slices(count, ROWS * math.ceil(count / blocks / ROWS))

    def _pack(self, rows: slice) -> References:
        references = self._packed.get(rows.start)
        if references is None or references.frame.in_bytes != self._in_bytes:
            block = self._vectors[rows]
            references = plan_references(
                self._metric, block.values, block.squared_norms, self._classes[rows], rows.start, self._in_bytes
            )
            parts = shares(len(references.panels), math.ceil(block.values.nbytes / _BYTES_WORTH_A_THREAD))
            run_all(pack_references, [references.part(panels) for panels in parts])
            if rows.stop * 4 * block.width <= _KEPT_BYTES:
                self._packed[rows.start] = references
        return references
