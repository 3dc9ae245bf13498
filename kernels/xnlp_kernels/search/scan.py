"""The unit of work of a search: a block of queries against a block of references.

The tile gives each pair a lower bound, its *low*. A reference whose low is above the query's ceiling is out. The rest
wait as candidates, and most are outdone before their turn; only those that remain get an exact distance.

A *preview* of the first panels keeps only each column's lowest high. Those belong to different references, so the
k-th lowest is a ceiling, and one found at the speed of the tile.
"""

from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float32, Float64, Int64, aligned
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.search.ceilings import Highs, add_high, cap_neighbours, ceiling, open_class, restart
from xnlp_kernels.search.distance import distance
from xnlp_kernels.search.nearest import NONE, Nearest, offer
from xnlp_kernels.search.screen import Queries, References, high_of_low, pack_queries, screen_tile
from xnlp_kernels.search.tile import COLUMNS, ROWS
from xnlp_kernels.simd import fetch, greater, lesser, lowest_set_bit

_CANDIDATE = np.dtype([("index", np.int32), ("label", np.int32), ("low", np.float32), ("own", np.float32)])
_MOST_PREVIEWED, _PREVIEWED_SHARE = 12, 16  # panels; and one in so many
_FEWEST_JUDGED = 64  # queries; one odd query says little about how bytes screen


class _Scan(NamedTuple):
    references: References
    queries: Queries
    nearest: Nearest
    highs: Highs
    candidates: np.ndarray  # (queries, capacity); `own` is the lowest high that a candidate's class has shown
    counts: Int64  # (queries,)
    previews: Float32  # (queries, COLUMNS)


def scan(
    references: References, vectors: Float32, squared_norms: Float64, left_out: Int64, nearest: Nearest, home: int
) -> bool:
    """Continue `nearest`, which may be empty or hold other blocks' results, once round this block from class `home`.

    Where bytes screen so badly that float32 would be faster, this soon returns False, and `nearest` is spoilt.
    One tile's queries are too few to judge by, and always finish.
    """
    queries = pack_queries(references.frame, vectors, squared_norms, left_out)
    (count, k), leaders = nearest.rows.shape, nearest.leader_rows.shape[1]
    candidates = np.empty((count, 2 * (k + leaders + 48) + COLUMNS), _CANDIDATE)
    previews = np.full((count, COLUMNS), np.inf, np.float32)
    state = _Scan(references, queries, nearest, Highs.beside(nearest), candidates, np.zeros(count, np.int64), previews)
    is_fresh = 1 < k <= COLUMNS * 2 // 3 and nearest.rows[0, 0] == NONE
    previewed = min(_MOST_PREVIEWED, len(references.panels) // _PREVIEWED_SHARE) if is_fresh else 0
    ceilings = np.full(len(queries.norms), np.nan, np.float32)  # padding rows stay NaN, which nothing is under
    pairs, depth = max(count, _FEWEST_JUDGED) * len(references.order), vectors.shape[1]
    # An exact distance costs as much as 25 pairs in the float32 tile, and more in few dimensions.
    allowance = pairs * depth // (50 * (depth + 200)) if references.frame.in_bytes and count > ROWS else pairs
    origin = int(references.classes.searchsorted(home)) % len(references.classes)
    return _scan(state, origin, previewed, allowance, ceilings, aligned(ROWS, COLUMNS), np.empty(ROWS, np.int64))


@inline
def _drop_outdone(state: _Scan, query: int) -> None:
    candidates, count = state.candidates[query], state.counts[query]
    label, own = NONE, np.float32(np.inf)
    for i in range(count - 1, -1, -1):  # a class's last candidate knows its lowest high
        own = own if candidates[i].label == label else candidates[i].own
        label, candidates[i].own = candidates[i].label, own
    kept = 0
    for i in range(count):
        label, low, own = candidates[i].label, candidates[i].low, candidates[i].own
        candidates[kept] = candidates[i]
        kept += low <= ceiling(state.highs, state.nearest, query, label, label, own)
    state.counts[query] = kept


@inline
def offer_exactly(
    references: References, queries: Queries, query: int, index: int, label: int, nearest: Nearest
) -> tuple[float, int]:
    """A reference and its copies, in the order of their rows. Returns the distance, and the first row not left out."""
    rows, metric, first = references.rows, references.frame.metric, NONE
    exact = distance(
        metric, queries.vectors[query], rows.vectors[index], queries.squared_norms[query], rows.squared_norms[index]
    )
    while index != NONE:
        if rows.groups[index] != queries.left_out[query]:
            first = rows.first + index if first == NONE else first
            if not offer(nearest, query, exact, rows.first + index, label):
                break
        index = rows.next_copies[index]
    return exact, first


@kernel
def settle_pairs(references: References, queries: Queries, pairs: Int64, nearest: Nearest) -> None:
    """For a screen that ran elsewhere. Each pair is a query and a position."""
    for pair in range(len(pairs)):
        query, position = pairs[pair, 0], pairs[pair, 1]
        offer_exactly(references, queries, query, references.order[position], references.classes[position], nearest)


@inline
def _settle(state: _Scan, query: int, upcoming: int) -> None:
    """Give the candidates their exact distances. Vectors are scattered, so the next query's are fetched meanwhile."""
    references, count, ahead = state.references, state.counts[query], state.counts[upcoming] * (upcoming != query)
    fetch(state.queries.vectors[upcoming])
    for i in range(greater(count, ahead)):
        if i < ahead:
            index = state.candidates[upcoming, i].index
            fetch(references.rows.vectors[index])
            fetch(references.rows.squared_norms[index : index + 1])
        if i < count:
            due = state.candidates[query, i]
            offer_exactly(references, state.queries, query, due.index, due.label, state.nearest)
    state.counts[query] = 0


@inline
def _make_room(state: _Scan, query: int) -> int:
    """Returns how many candidates had to be settled, being too close for the screen to tell apart."""
    _drop_outdone(state, query)
    count: int = state.counts[query]
    if count <= (state.candidates.shape[1] - COLUMNS) * 3 // 4:
        return 0
    _settle(state, query, query)
    restart(state.highs, state.nearest, state.references.frame, state.queries, query)
    return count


@inline
def _admit(state: _Scan, query: int, panel: int, mask: int, lows: Float32) -> None:
    """Make candidates of the columns in `mask` that are under their own class's ceiling."""
    references, queries, highs, count = state.references, state.queries, state.highs, state.counts[query]
    last_label, last_ceiling = NONE, np.float32(0)  # a class's first panel passes whole, and this soon thins it
    while mask:
        column = lowest_set_bit(mask)
        mask &= mask - 1
        position = panel * COLUMNS + column
        label, low = references.classes[position], lows[column]
        if (label == last_label) & (low > last_ceiling) or references.groups[position] == queries.left_out[query]:
            continue
        if label != highs.open_classes[query]:
            open_class(highs, state.nearest, references.frame, queries, query, label)
        add_high(highs, query, high_of_low(references.terms[panel], column, queries, query, low))
        candidate, own = state.candidates[query, count], highs.open_highs[query]
        candidate.index, candidate.label, candidate.low, candidate.own = references.order[position], label, low, own
        last_label, last_ceiling = label, ceiling(highs, state.nearest, query, label, label, own)
        count += low <= last_ceiling
    state.counts[query] = count


@inline
def _preview(state: _Scan, query: int, panel: int, lows: Float32) -> None:
    references, lowest, left_out = state.references, state.previews[query], state.queries.left_out[query]
    groups, terms = references.groups[panel * COLUMNS : (panel + 1) * COLUMNS], references.terms[panel]
    for column in range(len(groups)):
        high = high_of_low(terms, column, state.queries, query, lows[column])
        lowest[column] = lesser(lowest[column], high if groups[column] != left_out else np.float32(np.inf))


@inline
def _panel_ceiling(state: _Scan, query: int, first_class: int, last_class: int) -> np.float32:
    is_open = (first_class == last_class) & (last_class == state.highs.open_classes[query])
    own = state.highs.open_highs[query] if is_open else np.float32(np.inf)
    return ceiling(state.highs, state.nearest, query, first_class, last_class, own)


@kernel
def _scan(
    state: _Scan, origin: int, previewed: int, allowance: int, ceilings: Float32, lows: Float32, masks: Int64
) -> bool:
    references, queries = state.references, state.queries
    count = len(queries.vectors)
    for query in range(count):
        restart(state.highs, state.nearest, references.frame, queries, query)
    classes = (-1, -1)
    # The origin's panel has two turns, so that each class still comes in one piece.
    before_origin = (1 << origin % COLUMNS) - 1
    for turn in range(-previewed, len(references.panels) + (before_origin > 0)):
        panel = (origin // COLUMNS + (turn + previewed if turn < 0 else turn)) % len(references.panels)
        due = ~before_origin if turn == 0 else before_origin if turn == len(references.panels) else -1
        start = panel * COLUMNS
        previous = classes
        classes = (references.classes[start], references.classes[lesser(start + COLUMNS, len(references.classes)) - 1])
        if classes != previous or turn == 0:
            for query in range(count):
                if turn == 0 and previewed:
                    cap_neighbours(state.highs, state.nearest, query, state.previews[query])
                ceilings[query] = _panel_ceiling(state, query, *classes)
        for strip in range(len(queries.panels)):
            first = strip * ROWS
            hit_rows = screen_tile(references, panel, queries, strip, ceilings, lows, masks)
            while hit_rows:
                row = lowest_set_bit(hit_rows)
                hit_rows &= hit_rows - 1
                if turn < 0:
                    _preview(state, first + row, panel, lows[row])
                    continue
                if state.counts[first + row] + COLUMNS > state.candidates.shape[1]:
                    allowance -= _make_room(state, first + row)
                _admit(state, first + row, panel, masks[row] & due, lows[row])
                ceilings[first + row] = _panel_ceiling(state, first + row, *classes)
        if allowance < 0:
            return False
    for query in range(count):
        open_class(state.highs, state.nearest, references.frame, queries, query, NONE)
        _drop_outdone(state, query)
    for query in range(count):
        _settle(state, query, lesser(query + 1, count - 1))
    return True
