"""The float32 screen as torch's matrix product. Its survivors get their exact distances on the CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.search.nearest import Nearest
from xnlp_kernels.search.scan import settle_pairs
from xnlp_kernels.search.screen import Queries, References, highs_of_distances, pack_queries
from xnlp_kernels.search.tile import BIAS, COLUMNS, ERROR, MARGIN
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import progress
from xnlp_tui.search.index import Searcher
from xnlp_tui.search.threads import shares
from xnlp_tui.search.vectors import Vectors

_PAIRS_AT_ONCE = 1 << 25  # they take about 30 bytes each


class _Block(NamedTuple):
    """On the device, by position."""

    vectors: Tensor  # (references, depth)
    terms: Tensor  # (references, TERMS)
    groups: Tensor
    class_places: Tensor  # each one's place among `classes`
    classes: Tensor


class GpuIndex(Searcher):
    def __init__(
        self, vectors: Vectors, classes: Int64, metric: str, device: torch.device, groups: Int64 | None = None
    ) -> None:
        super().__init__(vectors, classes, metric, groups)
        self._device, self._pairs_at_once = device, _PAIRS_AT_ONCE

    def fill(self, queries: Vectors, left_out: Int64, nearest: Nearest) -> None:
        with progress("Searching", len(queries) * len(self._vectors)) as advance, _full_float32():
            for rows in self._blocks:
                references = self._packed_anew(rows, in_bytes=False)
                self._search_block(references, queries, left_out, nearest, advance)
                advance(len(queries) * (rows.stop - rows.start - len(references.order)))  # the copies

    def _search_block(
        self,
        references: References,
        queries: Vectors,
        left_out: Int64,
        nearest: Nearest,
        advance: Callable[[int], None],
    ) -> None:
        """Where the GPU runs out of memory, the queries that are left meet each half of the block in turn."""
        done = 0
        block: _Block | None
        with suppress(torch.OutOfMemoryError):
            block = self._sent(references)
            while done < len(queries):
                some = slice(done, done + max(1, self._pairs_at_once // len(references.order)))
                asked, found = queries[some], nearest.part(some)
                framed = pack_queries(references.frame, asked.values, asked.squared_norms, left_out[some])
                known = np.c_[found.distances[:, -1], found.leader_distances[:, -1], found.wanted_distances]
                highs_of_distances(references.frame, framed, known)
                settle_pairs(references, framed, self._survivors(block, framed, found, known), found)
                done += len(asked)
                advance(len(asked) * len(references.order))
            return
        block = None  # frees it
        self._pairs_at_once = min(self._pairs_at_once, (len(queries) - done) * len(references.order)) // 2
        if self._pairs_at_once < COLUMNS:
            raise XnlpError(
                f"the GPU {str(self._device)!r} is out of memory; close what else uses it, or use --device cpu"
            )
        rest = slice(done, None)
        for panels in shares(len(references.panels), 2):
            self._search_block(references.part(panels), queries[rest], left_out[rest], nearest.part(rest), advance)

    def _sent(self, references: References) -> _Block:
        classes, places = np.unique(references.classes, return_inverse=True)
        vectors, terms = (_rows_of(panels, len(places)) for panels in (references.panels, references.terms))
        return _Block._make(map(self._tensor, (vectors, terms, references.groups, places, classes)))

    def _survivors(self, block: _Block, queries: Queries, found: Nearest, known: Float64) -> Int64:
        """(pairs, 2): each query with the positions whose low is under a high that they would have to beat.

        `known` holds the highs of the last neighbour, the last leader and the wanted leader that were found so far.
        """
        count, (k, leaders) = len(queries.vectors), (found.rows.shape[1], found.leader_rows.shape[1])
        norms, slacks = (self._tensor(values[:count, None]) for values in (queries.norms, queries.slacks))
        lows = self._tensor(_rows_of(queries.panels, count)) @ block.vectors.T
        lows = (lows + (block.terms[:, BIAS] + norms * block.terms[:, ERROR])).double()
        highs = lows + 2 * (block.terms[:, MARGIN].double() - norms.double() * block.terms[:, ERROR].double() + slacks)
        is_left_out = block.groups == self._tensor(queries.left_out[:, None])
        highs.masked_fill_(is_left_out | highs.isnan(), torch.inf)  # a vector that passes unseen has the low -inf

        # A ceiling from this block alone holds, and so does one from the earlier blocks alone.
        best = torch.full((count, len(block.classes)), torch.inf, dtype=highs.dtype, device=self._device)
        best.scatter_reduce_(1, block.class_places.expand_as(highs), highs, "amin")
        neighbours, leading, wanted = self._tensor(known).split(1, dim=1)
        neighbours, leading = _nth_lowest(highs, k).minimum(neighbours), _nth_lowest(best, leaders).minimum(leading)
        wanted = torch.where(block.classes == self._tensor(found.wanted_classes[:, None]), wanted, -torch.inf)
        ceilings = neighbours.maximum(best.minimum(leading.maximum(wanted)))
        return np.ascontiguousarray(((lows <= ceilings[:, block.class_places]) & ~is_left_out).nonzero().cpu().numpy())

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._device)


def _rows_of(panels: NDArray[Any], count: int) -> NDArray[Any]:
    return panels.transpose(0, 2, 1).reshape(-1, panels.shape[1])[:count]


def _nth_lowest(values: Tensor, place: int) -> Tensor:
    if place > values.shape[1]:
        return torch.full_like(values[:, :1], torch.inf)
    return values.topk(place, largest=False).values[:, -1:]


@contextmanager
def _full_float32() -> Iterator[None]:
    """The bound holds for float32 products summed in any order, but not for TF32 or bfloat16."""
    backends: list[Any] = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision
