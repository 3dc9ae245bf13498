"""The screen: vectors packed for the tile, with terms that bound its error.

Vectors are moved into a frame, x' = (x - centre) * scale, after scaling to unit length under `cos`. Centring keeps a
shared offset from swamping the bound; the scale, a power of two, keeps float32 in range. In that frame

    key(distance) * scale^2 = offset(q) + bias(r) - q'.r'

    metric     key      offset(q) / scale^2     bias(r) / scale^2
    l2         d^2 / 2  |q - centre|^2 / 2      |r - centre|^2 / 2
    dot        d        -q.centre               -(r - centre).centre
    cos        d        1 - q.centre            -(r - centre).centre

The tile's bias(r) - q'.r' differs from what the exact float64 distance implies by at most

    norm(q) * error(r) + margin(r) + slack(q)

margin(r) covers the roundings of the bias. slack(q) covers underflow and the float64 arithmetic on both sides. A
float32 inner product summed in any order is off by at most |q'| f(r), f(r) = (depth + 40) u |r'|, with the roundings of
q', r' and the steps.

The dimensions of x' that go into bytes are b(x) = step(x) * codes(x) + e(x), and the integer product of the codes is
exact. What it leaves out is at most |b(q)| |e(r)| + |e(q)| (|b(r)| + |e(r)|). By Cauchy-Schwarz, for any rho > 0 and
tau > 0, both errors together are at most one product:

    norm(q)  = max(hypot(|b(q)|, |e(q)| / rho), tau |q'|)
    error(r) = hypot(|e(r)|, rho (|b(r)| + |e(r)|)) + f(r) / tau

It is tightest where rho is about |e| / |b|. Before the bytes are multiplied, they can add at most norm(q) * |b(r)|.

Those dimensions are first rotated, which changes no product. The 12 roundings of that, on each side, are within f(r):
they stand in for those of the 64 or more dimensions that no float32 sum takes in.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from xnlp_kernels.arrays import CACHE_LINE, Float32, Float64, Int64, aligned, frozen
from xnlp_kernels.jit import inline, kernel, reordering_inline, reordering_kernel
from xnlp_kernels.search.frame import MIXED, REFERENCE_LEVELS, Frame
from xnlp_kernels.search.metrics import COS, L2
from xnlp_kernels.search.nearest import NONE
from xnlp_kernels.search.tile import (
    BIAS,
    COLUMNS,
    ERROR,
    IN_16_BITS,
    MARGIN,
    QUERY_LEVELS,
    ROWS,
    RUN,
    STEP,
    TERMS,
    UNSEEN,
    first_row_of_tile,
    tile,
)
from xnlp_kernels.simd import F32, fetch, fetch_line, greater, lesser, native, shuffle, vector_at

_UNIT = 2.0**-24 * 1.01  # u; the 1% covers second-order terms up to a depth of 100,000
_UNIT_64 = 2.0**-50
_LARGEST = 1e15  # a longer vector could overflow the tile, so it passes the screen unseen
_UNDERFLOW = 1e-20  # 2^-126 * _LARGEST * sqrt(depth)
# A 16-bit sum takes two bytes of each word of a run. Before rounding, which adds under 3, those codes are no longer
# than this, so that by Cauchy-Schwarz it fits: (147 + 3) * (215 + 3) < 2^15.
_QUERY_RUN_NORM, _REFERENCE_RUN_NORM = 147, 215
_FETCHED = 128  # values of the next panel, by each tile
_SEVERAL = NONE - 1  # in place of a group


class Rows(NamedTuple):
    """A block of references, in the caller's order."""

    vectors: Float32  # (count, depth)
    squared_norms: Float64
    groups: Int64
    next_copies: Int64  # the next index that has the same vector and class, or NONE
    first: int  # the block's first row, among all references


class References(NamedTuple):
    """Only the first of a vector's copies is packed. *Positions* go by class, so that few panels hold more than one."""

    frame: Frame
    rows: Rows
    order: Int64  # position to index in `rows`
    classes: Int64  # by position
    groups: Int64  # by position: the group of all its copies, where they have one
    panels: Float32  # (panels, words + runs, COLUMNS): r'
    terms: Float32  # (panels, TERMS, COLUMNS): bias - margin, -error, margin, step, -error - |b|

    def part(self, panels: slice) -> "References":
        positions = slice(panels.start * COLUMNS, panels.stop * COLUMNS)
        by_position = self.order[positions], self.classes[positions], self.groups[positions]
        return References(self.frame, self.rows, *by_position, self.panels[panels], self.terms[panels])


class Queries(NamedTuple):
    vectors: Float32  # (count, depth)
    squared_norms: Float64
    left_out: Int64  # (count,): the group of references that each query must not find, or NONE
    panels: Float32  # (panels, words, ROWS): -q'
    norms: Float32  # (panels * ROWS,): norm(q)
    steps: Float32
    offsets: Float64  # (count,)
    slacks: Float64


def plan_references(
    frame: Frame, vectors: Float32, squared_norms: Float64, classes: Int64, groups: Int64, firsts: Int64, first_row: int
) -> References:
    """Lay out a block, given the index of each row's first copy. `pack_references` then fills it, in parts."""
    together = np.argsort(firsts, kind="stable")
    is_repeat = firsts[together[1:]] == firsts[together[:-1]]
    next_copies, shared = np.full(len(firsts), NONE), groups.copy()
    next_copies[together[:-1][is_repeat]] = together[1:][is_repeat]
    shared[firsts[groups != groups[firsts]]] = _SEVERAL
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    order, count = distinct[np.argsort(classes[distinct], kind="stable")], math.ceil(len(distinct) / COLUMNS)
    rows = Rows(frozen(vectors), frozen(squared_norms), frozen(groups), next_copies, first_row)
    panels, terms = aligned(count, frame.words + frame.runs, COLUMNS), aligned(count, TERMS, COLUMNS)
    return References(frame, rows, order, classes[order], shared[order], panels, terms)


def pack_references(references: References) -> None:
    scratch = np.zeros((COLUMNS, references.panels.shape[1]), np.float32)
    _pack_references(references, scratch, scratch.view(np.int8), np.empty_like(references.rows.vectors[0]))


def pack_queries(frame: Frame, vectors: Float32, squared_norms: Float64, left_out: Int64) -> Queries:
    count, depth = vectors.shape
    panels = np.empty((math.ceil(count / ROWS), frame.words, ROWS), np.float32)
    norms, steps = np.zeros(len(panels) * ROWS, np.float32), np.zeros(len(panels) * ROWS, np.float32)
    given = frozen(vectors), frozen(squared_norms), frozen(left_out)
    queries = Queries(*given, panels, norms, steps, np.empty(count), np.empty(count))
    words = np.zeros((ROWS, frame.words), np.float32)
    _pack_queries(frame, queries, words, words.view(np.int8), np.empty(depth, np.float32))
    return queries


def _emit_rotate(builder: Any, values: Any, start: Any) -> Any:
    """MIXED values by the Walsh-Hadamard transform, in place."""
    vector, lanes = ir.VectorType(F32, MIXED), range(MIXED)
    mixed = builder.load(place := vector_at(builder, values, start, vector), align=4)
    for bit in (1 << power for power in range(MIXED.bit_length() - 1)):
        signed = builder.fmul(mixed, ir.Constant(vector, [-1.0 if lane & bit else 1.0 for lane in lanes]))
        mixed = builder.fadd(signed, shuffle(builder, mixed, [lane ^ bit for lane in lanes]))
    builder.store(builder.fmul(mixed, ir.Constant(vector, [MIXED**-0.5] * MIXED)), place, align=4)
    return start


_rotate = native(types.int64, _emit_rotate)


@reordering_inline
def _into_frame(frame: Frame, vector: Float32, squared: float, sign: float, out: Float32) -> tuple[float, float]:
    """Write sign * x', its float32 dimensions first and the rest rotated. Returns |x'|^2 and x'.(centre * scale)."""
    stretch = 1 / math.sqrt(squared) if frame.metric == COS and squared > 0 else 1.0
    norm_squared = along_centre = 0.0
    for i in range(len(vector)):
        centred = vector[i] * stretch - frame.centre[i]
        out[i] = centred * (sign * frame.scale)
        norm_squared += centred * centred
        along_centre += centred * frame.centre[i]
    if norm_squared * frame.scale**2 > _LARGEST**2:
        for i in range(len(out)):
            out[i] = 0
    for i in range(len(frame.floats) if len(frame.floats) < len(out) else 0):
        out[i], out[frame.floats[i]] = out[frame.floats[i]], out[i]
    for start in range(len(frame.floats), len(out) if len(out) - len(frame.floats) >= MIXED else 0, MIXED):
        _rotate(out, lesser(start, len(out) - MIXED))  # the last overlaps the one before
    return norm_squared * frame.scale**2, along_centre * frame.scale**2


@reordering_inline
def _quantise(values: Float32, is_query: bool, codes: NDArray[np.int8]) -> tuple[float, float, float]:
    """Write the codes as the tile reads them. Returns the step, and bounds on |b| and |e|."""
    bits = np.uint32(0)
    for i in range(len(values)):  # as integers, magnitudes keep their order, and their maximum vectorises
        bits = greater(bits, np.uint32(np.float32(values[i]).view(np.uint32) & 0x7FFFFFFF))
    step = np.float32(
        greater(float(np.uint32(bits).view(np.float32)), 1e-30) / (QUERY_LEVELS if is_query else REFERENCE_LEVELS)
    )
    if IN_16_BITS:
        inverse, longest = np.float32(1) / step, np.float32(0)
        for start in range(0, len(values), 4 * RUN):
            run, both, upper = values[start : start + 4 * RUN], np.float32(0), np.float32(0)
            for i in range(len(run)):
                square = (run[i] * inverse) * (run[i] * inverse)
                both, upper = both + square, upper + (square if i & 2 else np.float32(0))
            longest = greater(longest, greater(upper, both - upper))
        step *= np.float32(greater(1.0, math.sqrt(longest) / (_QUERY_RUN_NORM if is_query else _REFERENCE_RUN_NORM)))
    inverse, whole, left = np.float32(1) / step, np.float32(0), np.float32(0)
    for i in range(len(values)):
        level = values[i] * inverse
        code = np.rint(level)
        codes[i] = np.int32(code) + (QUERY_LEVELS + 1 if is_query else 0)
        whole += level * level
        left += (level - code) * (level - code)
    return float(step), 1.01 * float(step) * math.sqrt(whole), 1.01 * float(step) * math.sqrt(left)


@reordering_inline
def _start_of_run(codes: NDArray[np.int8]) -> np.float32:
    """The word that cancels the queries' shift: one sum of 32 bits, or two of 16."""
    both, upper = np.int32(0), np.int32(0)
    for i in range(len(codes)):
        both, upper = np.int32(both + codes[i]), np.int32(upper + (codes[i] if i & 2 else 0))
    shift = -QUERY_LEVELS - 1
    word = (shift * (both - upper) & 0xFFFF) | shift * upper << 16 if IN_16_BITS else shift * both
    return np.int32(word).view(np.float32)


@inline
def _transpose(rows: Float32, width: int, panel: Float32) -> None:
    for i in range(len(panel)):
        for row in range(width):
            panel[i, row] = rows[row, i]


@reordering_kernel
def _pack_references(references: References, words: Float32, codes: NDArray[np.int8], framed: Float32) -> None:
    """`words` and `codes` are the same memory: one panel's vectors, before they are transposed into it."""
    frame, rows, depth, floats = references.frame, references.rows, len(framed), len(references.frame.floats)
    for panel in range(len(references.panels)):
        terms = references.terms[panel]
        count = lesser(COLUMNS, len(references.order) - panel * COLUMNS)
        for column in range(count):
            index = references.order[panel * COLUMNS + column]
            fetch(rows.vectors[references.order[lesser(panel * COLUMNS + column + 2, len(references.order) - 1)]])
            norm_squared, along_centre = _into_frame(frame, rows.vectors[index], rows.squared_norms[index], 1.0, framed)
            for i in range(floats):
                words[column, i] = framed[i]
            in_bytes = codes[column, 4 * floats : 4 * frame.words]
            step, whole, left = _quantise(framed[floats:], False, in_bytes)
            for run in range(words.shape[1] - frame.words):
                words[column, frame.words + run] = _start_of_run(in_bytes[4 * RUN * run : 4 * RUN * (run + 1)])
            norm = math.sqrt(norm_squared)
            bias = norm_squared / 2 if frame.metric == L2 else -along_centre
            margin = 6 * _UNIT * abs(bias) + (depth + 16) * _UNIT_64 * frame.centre_norm * norm
            error = math.hypot(left, frame.rho * (whole + left)) + (depth + 40) * _UNIT * norm / frame.tau
            if norm > _LARGEST or abs(bias) + margin > _LARGEST**2:
                bias, error, whole, margin = 0.0, 0.0, 0.0, math.inf
            terms[BIAS, column], terms[ERROR, column] = bias - margin, -error
            terms[MARGIN, column], terms[STEP, column], terms[UNSEEN, column] = margin, step, -error - whole
        for column in range(count, COLUMNS):
            terms[BIAS, column] = math.nan  # padding is under no ceiling
            terms[ERROR, column] = terms[STEP, column] = terms[UNSEEN, column] = 0
        _transpose(words, COLUMNS, references.panels[panel])


@reordering_kernel
def _pack_queries(frame: Frame, queries: Queries, words: Float32, codes: NDArray[np.int8], framed: Float32) -> None:
    one, depth, floats = frame.scale**2 if frame.metric == COS else 0.0, len(framed), len(frame.floats)
    for query in range(len(queries.vectors)):
        vector, squared, row = queries.vectors[query], queries.squared_norms[query], query % ROWS
        norm_squared, along_centre = _into_frame(frame, vector, squared, -1.0, framed)
        for i in range(floats):
            words[row, i] = framed[i]
        queries.steps[query], whole, left = _quantise(framed[floats:], True, codes[row, 4 * floats :])
        norm = math.sqrt(norm_squared)
        offset = norm_squared / 2 if frame.metric == L2 else one - along_centre - frame.centre_norm**2
        slack = (depth + 16) * _UNIT_64 * ((norm + frame.centre_norm) ** 2 + one) + _UNDERFLOW
        if norm > _LARGEST:
            norm, slack = 0.0, math.inf
        queries.norms[query] = greater(math.hypot(whole, left / frame.rho), frame.tau * norm)
        queries.offsets[query], queries.slacks[query] = offset, slack
        if row == ROWS - 1 or query == len(queries.vectors) - 1:
            _transpose(words, ROWS, queries.panels[query // ROWS])


@inline
def screen_tile(
    references: References, panel: int, queries: Queries, strip: int, ceilings: Float32, lows: Float32, masks: Int64
) -> int:
    """One panel of each. A panel of references stays in cache while all the queries pass, and they fetch the next."""
    first, frame = strip * ROWS, references.frame
    arguments = (
        len(frame.floats),
        frame.words,
        queries.panels[strip],
        references.panels[panel],
        queries.norms[first:],
        queries.steps[first:],
        references.terms[panel],
        ceilings[first:],
        lows,
        masks,
    )
    if len(queries.vectors) == 1:
        return first_row_of_tile(*arguments)
    size = references.panels.shape[1] * COLUMNS
    for start in range(strip * _FETCHED, lesser((strip + 1) * _FETCHED, size), CACHE_LINE // 4):
        fetch_line(references.panels[panel], size + start)
    return tile(*arguments)


@inline
def high_of_low(terms: Float32, column: int, queries: Queries, query: int, low: float) -> np.float32:
    """The tile's lower bound, turned into a ceiling: a reference whose low is above it is farther than this one."""
    width = np.float64(terms[MARGIN, column]) - np.float64(queries.norms[query]) * terms[ERROR, column]
    high = np.float32(low + 2 * (width + queries.slacks[query]))
    return high if high < np.inf else np.float32(np.inf)  # NaN, for a vector that passed unseen


@inline
def high_of_distance(frame: Frame, queries: Queries, query: int, distance: float) -> float:
    """The same ceiling, from an exact distance."""
    key = distance * distance / 2 if frame.metric == L2 else distance
    return float(key * frame.scale**2 - queries.offsets[query] + 2 * queries.slacks[query])


@kernel
def highs_of_distances(frame: Frame, queries: Queries, distances: Float64) -> None:
    """In place, with a row for each query."""
    for query in range(len(distances)):
        for slot in range(distances.shape[1]):
            distances[query, slot] = high_of_distance(frame, queries, query, distances[query, slot])
