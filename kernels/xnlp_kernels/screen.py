"""The screen: vectors packed for the tile, with terms that bound its error.

Vectors are moved into a frame, x' = (x - centre) * scale, after scaling to unit length under `cos`. Centring keeps a
shared offset from swamping the bound; the scale, a power of two, keeps float32 in range. In that frame

    key(distance) * scale^2 = offset(q) + bias(r) - q'.r'

    metric     key      offset(q) / scale^2     bias(r) / scale^2
    l2         d^2 / 2  |q - centre|^2 / 2      |r - centre|^2 / 2
    dot        d        -q.centre               -(r - centre).centre
    cos        d        1 - q.centre            -(r - centre).centre

The tile's bias(r) - q'.r' differs from what the exact float64 distance implies by at most

    |q'| * error(r) + margin(r) + slack(q)

error(r) covers a float32 inner product summed in any order, (depth + 8) u |r'|, the roundings of q' and r' included.
margin(r) covers the roundings of the bias. slack(q) covers underflow and the float64 arithmetic on both sides.

In bytes, x' = step(x) * codes(x) + e(x), and the integer product of the codes is exact. What it leaves out is at most
|q'| |e(r)| + |e(q)| (|r'| + |e(r)|). By Cauchy-Schwarz, for any rho > 0, that is at most one product again:

    hypot(|q'|, |e(q)| / rho) * hypot(|e(r)|, rho (|r'| + |e(r)|))

The first factor takes the place of |q'|, and the second adds to error(r). It is tightest where rho is about |e| / |x'|.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Float64, Int64, aligned, frozen
from xnlp_kernels.jit import inline, kernel, reordering_kernel
from xnlp_kernels.metrics import COS, L2
from xnlp_kernels.simd import fetch
from xnlp_kernels.tile import BIAS, CODE_SUM, COLUMNS, ERROR, MARGIN, QUERY_LEVELS, ROWS, STEP, TERMS

_UNIT = 2.0**-24 * 1.01  # u; the 1% covers second-order terms up to a depth of 100,000
_BYTE_ROUNDINGS = 32 * _UNIT  # of the steps, of x' / step, and of the tile's last few operations
_UNIT_64 = 2.0**-50
_LARGEST = 1e15  # a longer vector could overflow the tile, so it passes the screen unseen
_UNDERFLOW = 1e-20  # 2^-126 * _LARGEST * sqrt(depth)
_FRAME_SAMPLE = 63
_REFERENCE_LEVELS = 127


class Frame(NamedTuple):
    metric: int
    centre: Float64
    scale: float
    centre_norm: float  # scaled, and 0 under `l2`, where no term multiplies by the centre
    in_bytes: bool
    rho: float


class References(NamedTuple):
    """A block of references. *Positions* order it by class, so that few panels hold more than one."""

    frame: Frame
    vectors: Float32  # (count, depth), in the caller's order
    squared_norms: Float64
    groups: Int64
    first_row: int  # of the block, among all references
    order: Int64  # (count,): position to index in `vectors`
    classes: Int64  # (count,), by position
    panels: Float32  # (panels, words, COLUMNS): r'
    terms: Float32  # (panels, TERMS, COLUMNS): bias - margin, -error, margin, step, the sum of the codes

    def part(self, panels: slice) -> "References":
        positions = slice(panels.start * COLUMNS, panels.stop * COLUMNS)
        order, classes = self.order[positions], self.classes[positions]
        return self._replace(order=order, classes=classes, panels=self.panels[panels], terms=self.terms[panels])


class Queries(NamedTuple):
    vectors: Float32  # (count, depth)
    squared_norms: Float64
    left_out: Int64  # (count,): the group of references that each query must not find, or NONE
    panels: Float32  # (panels, words, ROWS): -q'
    norms: Float32  # (panels * ROWS,): |q'|, or what takes its place
    steps: Float32
    offsets: Float64  # (count,)
    slacks: Float64


class _Scratch(NamedTuple):
    """The vectors of one panel, before they are transposed into it."""

    words: Float32  # (width, words)
    codes: NDArray[np.int8]  # the same memory
    floats: Float32  # (depth,): one x', on its way to codes

    @staticmethod
    def of(width: int, words: int, depth: int) -> "_Scratch":
        rows = np.zeros((width, words), np.float32)
        return _Scratch(rows, rows.view(np.int8), np.empty(depth, np.float32))


def _fit_frame(metric: int, vectors: Float32, in_bytes: bool) -> Frame:
    """Any frame gives exact results. Medians make it a fast one whatever the outliers."""
    sample = vectors[:: math.ceil(len(vectors) / _FRAME_SAMPLE)].astype(np.float64)
    if metric == COS:
        norms = np.linalg.norm(sample, axis=1, keepdims=True)
        sample /= np.where(norms > 0, norms, 1)
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    sample -= centre
    typical = sample[np.argsort(np.abs(sample).max(axis=1))[len(sample) // 2]]
    spread, length = np.abs(typical).max(), math.hypot(*typical.tolist())
    scale = 2.0 ** -math.frexp(spread)[1]
    # Rounding to a step leaves an error of step / sqrt(12) in each dimension.
    rho = (spread / length if length else 1.0) * math.sqrt(len(centre) / 12 / _REFERENCE_LEVELS / QUERY_LEVELS)
    centre_norm = 0.0 if metric == L2 else scale * math.sqrt(np.square(centre).sum())
    return Frame(metric, centre, scale, centre_norm, in_bytes, float(rho))


def _words(frame: Frame) -> int:
    return math.ceil(len(frame.centre) / 4) if frame.in_bytes else len(frame.centre)


def plan_references(
    metric: int, vectors: Float32, squared_norms: Float64, classes: Int64, groups: Int64, first_row: int, in_bytes: bool
) -> References:
    """Lay out a block. `pack_references` then fills it, in as many parts as there are threads."""
    order = np.argsort(classes, kind="stable")
    count, frame = math.ceil(len(vectors) / COLUMNS), _fit_frame(metric, vectors, in_bytes)
    panels, terms = aligned(count, _words(frame), COLUMNS), aligned(count, TERMS, COLUMNS)
    given = frozen(vectors), frozen(squared_norms), frozen(groups)
    return References(frame, *given, first_row, order, classes[order], panels, terms)


def pack_references(references: References) -> None:
    _pack_references(references, _Scratch.of(COLUMNS, _words(references.frame), references.vectors.shape[1]))


def pack_queries(frame: Frame, vectors: Float32, squared_norms: Float64, left_out: Int64) -> Queries:
    count, depth = vectors.shape
    panels = aligned(math.ceil(count / ROWS), _words(frame), ROWS)
    norms, steps = np.zeros((2, len(panels) * ROWS), np.float32)
    queries = Queries(
        frozen(vectors), frozen(squared_norms), frozen(left_out), panels, norms, steps, *np.empty((2, count))
    )
    _pack_queries(frame, queries, _Scratch.of(ROWS, _words(frame), depth))
    return queries


@reordering_kernel
def _into_frame(frame: Frame, vector: Float32, squared: float, sign: float, out: Float32) -> tuple[float, float]:
    """Write sign * x'. Returns |x'|^2 and x'.(centre * scale)."""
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
    return norm_squared * frame.scale**2, along_centre * frame.scale**2


@reordering_kernel
def _quantise(values: Float32, levels: int, shift: int, codes: NDArray[np.int8]) -> tuple[float, float, int]:
    """Write each code plus `shift`. Returns the step, a bound on |e|, and the sum of the codes."""
    top = np.uint32(0)
    for i in range(len(values)):  # as integers, magnitudes keep their order, and their maximum vectorises
        top = max(top, np.uint32(np.float32(values[i]).view(np.uint32) & 0x7FFFFFFF))
    step = np.float32(max(float(np.uint32(top).view(np.float32)), 1e-30) / levels)
    inverse, left, total = np.float32(1) / step, np.float32(0), np.float32(0)
    for i in range(len(values)):
        code = np.rint(values[i] * inverse)
        codes[i] = np.int32(code) + shift
        left += (values[i] * inverse - code) * (values[i] * inverse - code)
        total += code
    return float(step), 1.01 * float(step) * math.sqrt(left), int(total)


@inline
def _transpose(rows: Float32, width: int, panel: Float32) -> None:
    for i in range(len(panel)):
        for row in range(width):
            panel[i, row] = rows[row, i]


@reordering_kernel
def _pack_references(references: References, scratch: _Scratch) -> None:
    frame, depth = references.frame, len(scratch.floats)
    for panel in range(len(references.panels)):
        terms = references.terms[panel]
        count = min(COLUMNS, len(references.order) - panel * COLUMNS)
        for column in range(count):
            index = references.order[panel * COLUMNS + column]
            fetch(references.vectors[references.order[min(panel * COLUMNS + column + 2, len(references.order) - 1)]])
            vector, squared = references.vectors[index], references.squared_norms[index]
            framed = scratch.floats if frame.in_bytes else scratch.words[column]
            norm_squared, along_centre = _into_frame(frame, vector, squared, 1.0, framed)
            norm = math.sqrt(norm_squared)
            bias = norm_squared / 2 if frame.metric == L2 else -along_centre
            margin = 6 * _UNIT * abs(bias) + (depth + 16) * _UNIT_64 * frame.centre_norm * norm
            error = (depth + 8) * _UNIT * norm
            if frame.in_bytes:
                step, left, total = _quantise(framed, _REFERENCE_LEVELS, 0, scratch.codes[column])
                terms[STEP, column], terms[CODE_SUM, column] = step, total
                error += _BYTE_ROUNDINGS * norm + math.hypot(left, frame.rho * (norm + left)) * (1 + _BYTE_ROUNDINGS)
            if norm > _LARGEST or abs(bias) + margin > _LARGEST**2:
                bias, error, margin = 0.0, 0.0, math.inf
            terms[BIAS, column], terms[ERROR, column], terms[MARGIN, column] = bias - margin, -error, margin
        for column in range(count, COLUMNS):
            terms[BIAS, column] = math.nan  # padding is under no ceiling
            terms[ERROR, column] = terms[STEP, column] = terms[CODE_SUM, column] = 0
        _transpose(scratch.words, COLUMNS, references.panels[panel])


@reordering_kernel
def _pack_queries(frame: Frame, queries: Queries, scratch: _Scratch) -> None:
    one, depth = frame.scale**2 if frame.metric == COS else 0.0, len(scratch.floats)
    for panel in range(len(queries.panels)):
        for row in range(min(ROWS, len(queries.vectors) - panel * ROWS)):
            query = panel * ROWS + row
            vector, squared = queries.vectors[query], queries.squared_norms[query]
            framed = scratch.floats if frame.in_bytes else scratch.words[row]
            norm_squared, along_centre = _into_frame(frame, vector, squared, -1.0, framed)
            norm = math.sqrt(norm_squared)
            offset = norm_squared / 2 if frame.metric == L2 else one - along_centre - frame.centre_norm**2
            slack = (depth + 16) * _UNIT_64 * ((norm + frame.centre_norm) ** 2 + one) + _UNDERFLOW
            if norm > _LARGEST:
                norm, slack = 0.0, math.inf
            if frame.in_bytes:
                queries.steps[query], left, _ = _quantise(framed, QUERY_LEVELS, QUERY_LEVELS + 1, scratch.codes[row])
                norm = math.hypot(norm, left / frame.rho)
            queries.norms[query], queries.offsets[query], queries.slacks[query] = norm, offset, slack
        _transpose(scratch.words, ROWS, queries.panels[panel])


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
