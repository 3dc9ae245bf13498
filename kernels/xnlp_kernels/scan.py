"""The unit of work of a search: a block of queries against a block of references.

The tile gives each pair a lower bound, its *low*. A second `Nearest` holds upper bounds, *highs*, of the best
references so far. A reference whose low is above every high that it would have to beat is out for certain. The rest
wait as candidates, and most are outdone before their turn; only those that remain get an exact distance.
"""

from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float32, Float64, Int64, aligned
from xnlp_kernels.distance import distance
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.nearest import Nearest, leader_slot, offer
from xnlp_kernels.screen import Queries, References, high_of_low, pack_queries, set_highs
from xnlp_kernels.simd import lowest_set_bit
from xnlp_kernels.tile import COLUMNS, ROWS, byte_tile, float_tile


class _Candidates(NamedTuple):
    counts: Int64  # (queries,)
    positions: Int64  # (queries, capacity)
    lows: Float32


class _Scan(NamedTuple):
    references: References
    queries: Queries
    nearest: Nearest
    highs: Nearest
    candidates: _Candidates


def scan(references: References, vectors: Float32, squared_norms: Float64, left_out: Int64, nearest: Nearest) -> bool:
    """Continue `nearest`, which may be empty or hold other blocks' results, over this block.

    Where bytes screen so badly that float32 would be faster, this soon returns False and leaves `nearest` as it was.
    """
    queries = pack_queries(references.frame, vectors, squared_norms, left_out)
    (count, k), leaders = nearest.rows.shape, nearest.leader_rows.shape[1]
    shape = count, 2 * (k + leaders + COLUMNS)
    candidates = _Candidates(np.zeros(count, np.int64), np.empty(shape, np.int64), np.empty(shape, np.float32))
    draft = Nearest._make(field.copy() for field in nearest)
    state = _Scan(references, queries, draft, Nearest.empty(nearest.wanted_classes, k, leaders), candidates)
    ceilings = np.full(len(queries.norms), np.nan, np.float32)  # padding rows stay NaN, which nothing is under
    pairs, depth = count * len(references.order), vectors.shape[1]
    # An exact distance costs as much as 25 pairs in the float32 tile, and more in few dimensions.
    allowance = pairs * depth // (50 * (depth + 200)) if references.frame.in_bytes else pairs
    if not _scan(state, allowance, ceilings, aligned(ROWS, COLUMNS), np.empty(ROWS, np.int64)):
        return False
    for field, drafted in zip(nearest, draft, strict=True):
        field[...] = drafted
    return True


@inline
def _ceiling(highs: Nearest, query: int, first_class: int, last_class: int) -> float:
    """The largest low with which a reference of one of these classes could still enter the result."""
    slot = leader_slot(highs, query, first_class) if first_class == last_class else -1
    ceiling: float = max(highs.distances[query, -1], highs.leader_distances[query, slot])
    if first_class <= highs.wanted_classes[query] <= last_class:
        ceiling = max(ceiling, highs.wanted_distances[query])
    return ceiling


@inline
def _reset_highs(state: _Scan, query: int) -> None:
    """Start the highs again from the exact result so far."""
    set_highs(state.references.frame, state.queries, query, state.nearest, state.highs)


@inline
def _drop_outdone(state: _Scan, query: int) -> None:
    positions, lows = state.candidates.positions[query], state.candidates.lows[query]
    kept, label, ceiling = 0, -1, 0.0
    for i in range(state.candidates.counts[query]):
        if state.references.classes[positions[i]] != label:
            label = state.references.classes[positions[i]]
            ceiling = _ceiling(state.highs, query, label, label)
        positions[kept], lows[kept] = positions[i], lows[i]
        kept += lows[i] <= ceiling
    state.candidates.counts[query] = kept


@inline
def _offer_exactly(references: References, queries: Queries, query: int, position: int, nearest: Nearest) -> None:
    index = references.order[position]
    vector, other = queries.vectors[query], references.vectors[index]
    exact = distance(
        references.frame.metric, vector, other, queries.squared_norms[query], references.squared_norms[index]
    )
    offer(nearest, query, exact, references.first_row + index, references.classes[position])


@kernel
def settle_pairs(references: References, queries: Queries, pairs: Int64, nearest: Nearest) -> None:
    """For a screen that ran elsewhere. Each pair is a query and a position."""
    for pair in range(len(pairs)):
        _offer_exactly(references, queries, pairs[pair, 0], pairs[pair, 1], nearest)


@inline
def _settle(state: _Scan, query: int) -> None:
    """Give the candidates their exact distances."""
    for position in state.candidates.positions[query, : state.candidates.counts[query]]:
        _offer_exactly(state.references, state.queries, query, position, state.nearest)
    state.candidates.counts[query] = 0


@inline
def _admit(state: _Scan, query: int, first_position: int, mask: int, lows: Float32) -> int:
    """Make candidates of the columns in `mask` that are under their own class's ceiling.

    Returns how many earlier candidates had to be settled to make room.
    """
    references, candidates = state.references, state.candidates
    capacity, settled = candidates.lows.shape[1], 0
    if candidates.counts[query] + COLUMNS > capacity:
        _drop_outdone(state, query)
        if candidates.counts[query] > (capacity - COLUMNS) * 3 // 4:  # too close for the screen to tell apart
            settled = candidates.counts[query]
            _settle(state, query)
            _reset_highs(state, query)
    label, ceiling = -1, 0.0
    while mask:
        column = lowest_set_bit(mask)
        mask &= mask - 1
        position, low = first_position + column, lows[column]
        if references.classes[position] != label:
            label = references.classes[position]
            ceiling = _ceiling(state.highs, query, label, label)
        if low <= ceiling and references.first_row + references.order[position] != state.queries.left_out[query]:
            count = candidates.counts[query]
            candidates.positions[query, count], candidates.lows[query, count] = position, low
            candidates.counts[query] = count + 1
            offer(state.highs, query, high_of_low(references, state.queries, query, position, low), position, label)
            ceiling = _ceiling(state.highs, query, label, label)
    return settled


@kernel
def _scan(state: _Scan, allowance: int, ceilings: Float32, lows: Float32, masks: Int64) -> bool:
    references, queries = state.references, state.queries
    count, words = len(queries.vectors), queries.panels.shape[1]
    for query in range(count):
        _reset_highs(state, query)
    # One reference panel stays in cache while all the queries pass it, and each tile fetches a share of the next.
    fetch_step = min(64, -(-4 * COLUMNS // len(queries.panels)))
    classes = (-1, -1)
    for panel in range(len(references.panels)):
        start = panel * COLUMNS
        previous = classes
        classes = (references.classes[start], references.classes[min(start + COLUMNS, len(references.classes)) - 1])
        if classes != previous:
            for query in range(count):
                ceilings[query] = _ceiling(state.highs, query, *classes)  # rounding is monotonic, so it loses no hit
        for group in range(len(queries.panels)):
            first = group * ROWS
            fetch_from = words * (4 * COLUMNS + group * fetch_step)
            arguments = (
                words,
                queries.panels[group],
                references.panels[panel],
                queries.norms[first:],
                queries.steps[first:],
                references.terms[panel],
                ceilings[first:],
                lows,
                masks,
                fetch_from,
                fetch_step,
            )
            hit_rows = byte_tile(*arguments) if references.frame.in_bytes else float_tile(*arguments)
            while hit_rows:
                row = lowest_set_bit(hit_rows)
                hit_rows &= hit_rows - 1
                allowance -= _admit(state, first + row, start, masks[row], lows[row])
                ceilings[first + row] = _ceiling(state.highs, first + row, *classes)
        if allowance < 0:
            return False
    for query in range(count):
        _drop_outdone(state, query)
        _settle(state, query)
    return True
