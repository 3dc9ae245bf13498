"""Labelled references in blocks, and the search of every block of queries against each of them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_kernels.search.frame import fit_frame
from xnlp_kernels.search.homes import class_means, nearest_means
from xnlp_kernels.search.nearest import NONE, Nearest, merge
from xnlp_kernels.search.scan import scan
from xnlp_kernels.search.screen import References, pack_references, plan_references
from xnlp_kernels.search.tile import ROWS, SHAPE
from xnlp_tui.core.events import progress
from xnlp_tui.search.identical import first_identical
from xnlp_tui.search.threads import run_all, shares, slices, thread_count
from xnlp_tui.search.vectors import Vectors, metric_code

# A task is one block of each. These sizes keep it under a tenth of a second, with its queries in the L2 cache.
_BLOCK_BYTES, _BLOCK_ROWS = 64 << 20, 1 << 16
_QUERY_BLOCK_BYTES, _QUERY_BLOCK_ROWS = 256 << 10, 512
_FEWEST_SHARED_QUERIES = 64  # for a thread; with fewer, threads share the references instead
_KEPT_BYTES = 400 << 20  # packed blocks beyond this are packed anew for each search
_BYTES_WORTH_A_THREAD, _PRODUCTS_WORTH_A_THREAD = 2 << 20, 60_000_000
_LEAST_REPEATED = 0.02  # of the queries; to save fewer is not worth moving the rest
_FEWEST_DIMENSIONS_FOR_BYTES = 32
_FEWEST_QUERIES_OF_A_HOME = 128  # in a block, to be worth a pass over the references
_FEWEST_QUERIES_FOR_HOMES, _FEWEST_CLASS_ROWS_FOR_HOMES = 2048, 200  # with fewer, the guess costs more than it saves


class _Task(NamedTuple):
    panels: slice
    queries: Int64
    home: int
    into: Nearest
    pairs: int


class Searcher:
    """What every back end offers. They differ only in how they fill the result, never in the result."""

    def __init__(self, vectors: Vectors, classes: Int64, metric: str, groups: Int64 | None = None) -> None:
        self._vectors, self._classes, self._metric = vectors, classes, metric_code(metric)
        self._groups = np.arange(len(vectors)) if groups is None else np.asarray(groups, np.int64)
        self._blocks = reference_blocks(vectors)

    def search(
        self, queries: Vectors, k: int, *, leaders: int = 2, wanted: Int64 | None = None, left_out: Int64 | None = None
    ) -> Nearest:
        """Each query's k nearest references, the leaders of its nearest classes, and the leader of its wanted class.

        A query never finds a reference whose group is its `left_out`. Slots that nothing fills stay NONE.
        """
        nothing = np.full(len(queries), NONE)
        wanted, left_out = nothing if wanted is None else wanted, nothing if left_out is None else left_out
        firsts = first_identical(queries, wanted) if len(queries) >= _FEWEST_SHARED_QUERIES else None
        if firsts is None or (firsts != np.arange(len(queries))).mean() < _LEAST_REPEATED:
            self.fill(queries, left_out, nearest := Nearest.empty(wanted, k, leaders))
            return nearest

        def searched_once(rows: Int64, skipped: Int64) -> Nearest:
            keys = firsts[rows] * (int(skipped.max()) + 2) + skipped
            _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
            self.fill(
                queries[rows[distinct]], skipped[distinct], found := Nearest.empty(wanted[rows[distinct]], k, leaders)
            )
            return found.part(places)

        # Many identical queries share one search that leaves out nothing. It serves all but those whose group it found.
        is_shared = (np.bincount(firsts)[firsts] > 2 * (k + leaders)) & (left_out != NONE)
        nearest = searched_once(np.arange(len(queries)), np.where(is_shared, NONE, left_out))
        shared = np.flatnonzero(is_shared)
        rows = np.c_[nearest.rows[shared], nearest.leader_rows[shared], nearest.wanted_rows[shared]]
        if len(again := shared[(self._groups[rows] == left_out[shared, None]).any(axis=1)]):
            nearest.put(again, searched_once(again, left_out[again]))
        return nearest

    def fill(self, queries: Vectors, left_out: Int64, nearest: Nearest) -> None:
        raise NotImplementedError

    def _packed_anew(self, rows: slice, in_bytes: bool) -> References:
        block, classes, groups = self._vectors[rows], self._classes[rows], self._groups[rows]
        frame, firsts = fit_frame(self._metric, block.values, in_bytes), first_identical(block, classes)
        references = plan_references(frame, block.values, block.squared_norms, classes, groups, firsts, rows.start)
        parts = shares(len(references.panels), math.ceil(block.values.nbytes / _BYTES_WORTH_A_THREAD))
        run_all(pack_references, [references.part(panels) for panels in parts])
        return references


def reference_blocks(vectors: Vectors) -> list[slice]:
    return slices(len(vectors), min(_BLOCK_ROWS, _BLOCK_BYTES // (4 * vectors.width)))


class Index(Searcher):
    """On this machine's cores."""

    def __init__(
        self, vectors: Vectors, classes: Int64, metric: str, groups: Int64 | None = None, threads: int | None = None
    ) -> None:
        super().__init__(vectors, classes, metric, groups)
        self._threads = threads or thread_count()
        self._packed: dict[int, References] = {}
        self._in_bytes = SHAPE.add_bytes is not None and vectors.width >= _FEWEST_DIMENSIONS_FOR_BYTES

    def fill(self, queries: Vectors, left_out: Int64, nearest: Nearest) -> None:
        if len(queries) <= ROWS and ROWS * self._vectors.values.size < 2 * _PRODUCTS_WORTH_A_THREAD:
            for rows in self._blocks:  # planning would take longer than the search
                scan(self.pack(rows), queries.values, queries.squared_norms, left_out, nearest, 0)
            return
        homes = self._homes(queries)
        order = np.argsort(homes, kind="stable")
        query_blocks = self._by_home(order, homes[order])
        # With fewer blocks of queries than threads, each lane takes its own share of the references.
        products = max(ROWS, len(queries)) * self._vectors[self._blocks[0]].values.size
        lane_count = min(self._threads // len(query_blocks), products // _PRODUCTS_WORTH_A_THREAD)
        lanes = [nearest, *(Nearest._make(map(np.copy, nearest)) for _ in range(lane_count - 1))]

        with progress("Searching", len(queries) * len(self._vectors)) as advance:
            for rows in self._blocks:
                references, count = self.pack(rows), rows.stop - rows.start
                panels = shares(len(references.panels), len(lanes))
                tasks = [
                    _Task(share, block, homes[block[0]], lane, len(block) * ((count + place) // len(panels)))
                    for place, (lane, share) in enumerate(zip(lanes, panels, strict=False))
                    for block in query_blocks
                ]
                while tasks := self._run(tasks, references, queries, left_out, advance):
                    references = self.pack(rows)
        for lane in lanes[1:]:
            merge(nearest, lane)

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
            if references.frame.in_bytes and not self._in_bytes:
                return 0
            block, part, found = queries[task.queries], references.part(task.panels), task.into.part(task.queries)
            if scan(part, block.values, block.squared_norms, left_out[task.queries], found, task.home):
                task.into.put(task.queries, found)
                return task.pairs
            self._in_bytes = False
            return 0

        done = run_all(work, tasks, advance, self._threads)
        return [task for task, pairs in zip(tasks, done, strict=True) if not pairs]

    def _homes(self, queries: Vectors) -> Int64:
        """Over several blocks of references, the first one brings the ceilings down anyway."""
        homes = np.zeros(len(queries), np.int64)
        if len(queries) < _FEWEST_QUERIES_FOR_HOMES or len(self._blocks) > 1:
            return homes
        if len(self._vectors) < _FEWEST_CLASS_ROWS_FOR_HOMES * self._classes.max():
            return homes
        present, means = class_means(self._vectors.values, self._classes)
        parts = shares(len(queries), self._threads)
        run_all(lambda some: nearest_means(queries.values[some], means, homes[some]), parts, threads=self._threads)
        return present[homes]

    def _by_home(self, order: Int64, homes: Int64) -> list[Int64]:
        """Blocks of queries, the largest first. A home that has enough of them starts a block."""
        starts = [0]
        for start in (np.flatnonzero(np.diff(homes)) + 1).tolist():
            if min(start - starts[-1], len(order) - start) >= _FEWEST_QUERIES_OF_A_HOME:
                starts.append(start)
        threads = self._threads if len(starts) < self._threads else 1
        blocks = [run[some] for run in np.split(order, starts[1:]) for some in self.query_blocks(len(run), threads)]
        return sorted(blocks, key=len, reverse=True)

    def query_blocks(self, count: int, threads: int | None = None) -> list[slice]:
        """Whole tiles, in a number of blocks that the threads share evenly."""
        most = min(_QUERY_BLOCK_ROWS, _QUERY_BLOCK_BYTES // (self._vectors.width * (1 if self._in_bytes else 4)))
        threads = threads or self._threads
        blocks = max(math.ceil(count / most), min(threads, count // _FEWEST_SHARED_QUERIES))
        if blocks > threads:
            blocks += -blocks % threads
        return slices(count, ROWS * math.ceil(count / blocks / ROWS))

    def pack(self, rows: slice) -> References:
        references = self._packed.get(rows.start)
        if references is None or references.frame.in_bytes != self._in_bytes:
            references = self._packed_anew(rows, self._in_bytes)
            if rows.stop * references.panels.nbytes <= _KEPT_BYTES * (rows.stop - rows.start):
                self._packed[rows.start] = references
        return references
