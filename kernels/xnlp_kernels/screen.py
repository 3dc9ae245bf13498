"""The float32 screen: vectors packed for the tile, with terms that bound its error.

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
"""

import math
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float32, Float64, Int64, aligned, frozen
from xnlp_kernels.jit import inline, reordering_kernel
from xnlp_kernels.metrics import COS, L2
from xnlp_kernels.tile import COLUMNS, ROWS

_UNIT = 2.0**-24 * 1.01  # u; the 1% covers second-order terms up to a depth of 100,000
_UNIT_64 = 2.0**-50
_LARGEST = 1e15  # a longer vector could overflow the tile, so it passes the screen unseen
_UNDERFLOW = 1e-20  # 2^-126 * _LARGEST * sqrt(depth)
_FRAME_SAMPLE = 63


class Frame(NamedTuple):
    metric: int
    centre: Float64
    scale: float
    centre_norm: float  # scaled, and 0 under `l2`, where no term multiplies by the centre


class References(NamedTuple):
    """A block of references. *Positions* order it by class, so that few panels hold more than one."""

    frame: Frame
    vectors: Float32  # (count, depth), in the caller's order
    squared_norms: Float64
    first_row: int  # of the block, among all references
    order: Int64  # (count,): position to index in `vectors`
    classes: Int64  # (count,), by position
    panels: Float32  # (panels, depth, COLUMNS): r'
    terms: Float32  # (panels, 3, COLUMNS): bias - margin, -error, margin

    def part(self, panels: slice) -> "References":
        positions = slice(panels.start * COLUMNS, panels.stop * COLUMNS)
        order, classes = self.order[positions], self.classes[positions]
        return self._replace(order=order, classes=classes, panels=self.panels[panels], terms=self.terms[panels])


class Queries(NamedTuple):
    vectors: Float32  # (count, depth)
    squared_norms: Float64
    left_out: Int64  # (count,): the reference row that each query must not find, or NONE
    panels: Float32  # (panels, depth, ROWS): -q'
    norms: Float32  # (panels * ROWS,): |q'|
    offsets: Float64  # (count,)
    slacks: Float64


def _fit_frame(metric: int, vectors: Float32) -> Frame:
    """Any frame gives exact results. Medians make it a fast one whatever the outliers."""
    sample = vectors[:: math.ceil(len(vectors) / _FRAME_SAMPLE)].astype(np.float64)
    if metric == COS:
        norms = np.linalg.norm(sample, axis=1, keepdims=True)
        sample /= np.where(norms > 0, norms, 1)
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    spread = np.sort(np.abs(sample - centre).max(axis=1))[len(sample) // 2]
    scale = 2.0 ** -math.frexp(spread)[1]
    return Frame(metric, centre, scale, 0.0 if metric == L2 else scale * math.sqrt(np.square(centre).sum()))


def plan_references(
    metric: int, vectors: Float32, squared_norms: Float64, classes: Int64, first_row: int
) -> References:
    """Lay out a block. `pack_references` then fills it, in as many parts as there are threads."""
    order = np.argsort(classes, kind="stable")
    count = math.ceil(len(vectors) / COLUMNS)
    panels, terms = aligned(count, vectors.shape[1], COLUMNS), aligned(count, 3, COLUMNS)
    frame = _fit_frame(metric, vectors)
    return References(frame, frozen(vectors), frozen(squared_norms), first_row, order, classes[order], panels, terms)


def pack_references(references: References) -> None:
    _pack_references(references, aligned(COLUMNS, references.vectors.shape[1]))


def pack_queries(frame: Frame, vectors: Float32, squared_norms: Float64, left_out: Int64) -> Queries:
    count, depth = vectors.shape
    panels = math.ceil(count / ROWS)
    packed = aligned(panels, depth, ROWS), np.zeros(panels * ROWS, np.float32), np.empty(count), np.empty(count)
    queries = Queries(frozen(vectors), frozen(squared_norms), frozen(left_out), *packed)
    _pack_queries(frame, queries, aligned(ROWS, depth))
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


@inline
def _transpose(rows: Float32, count: int, width: int, panel: Float32) -> None:
    """The first `count` of `rows` become the panel's columns, and zeros fill the rest."""
    for row in range(count, width):
        for i in range(len(panel)):
            rows[row, i] = 0
    for i in range(len(panel)):
        for row in range(width):
            panel[i, row] = rows[row, i]


@reordering_kernel
def _pack_references(references: References, rows: Float32) -> None:
    frame, depth = references.frame, rows.shape[1]
    for panel in range(len(references.panels)):
        terms = references.terms[panel]
        count = min(COLUMNS, len(references.order) - panel * COLUMNS)
        for column in range(count):
            index = references.order[panel * COLUMNS + column]
            vector, squared = references.vectors[index], references.squared_norms[index]
            norm_squared, along_centre = _into_frame(frame, vector, squared, 1.0, rows[column])
            norm = math.sqrt(norm_squared)
            bias = norm_squared / 2 if frame.metric == L2 else -along_centre
            margin = 6 * _UNIT * abs(bias) + (depth + 16) * _UNIT_64 * frame.centre_norm * norm
            error = (depth + 8) * _UNIT * norm
            if norm > _LARGEST or abs(bias) + margin > _LARGEST**2:
                bias, error, margin = 0.0, 0.0, math.inf
            terms[0, column], terms[1, column], terms[2, column] = bias - margin, -error, margin
        for column in range(count, COLUMNS):
            terms[0, column] = terms[1, column] = math.nan  # padding is under no ceiling
        _transpose(rows, count, COLUMNS, references.panels[panel])


@reordering_kernel
def _pack_queries(frame: Frame, queries: Queries, rows: Float32) -> None:
    one = frame.scale**2 if frame.metric == COS else 0.0
    for panel in range(len(queries.panels)):
        count = min(ROWS, len(queries.vectors) - panel * ROWS)
        for row in range(count):
            query = panel * ROWS + row
            vector, squared = queries.vectors[query], queries.squared_norms[query]
            norm_squared, along_centre = _into_frame(frame, vector, squared, -1.0, rows[row])
            norm = math.sqrt(norm_squared)
            offset = norm_squared / 2 if frame.metric == L2 else one - along_centre - frame.centre_norm**2
            slack = (rows.shape[1] + 16) * _UNIT_64 * ((norm + frame.centre_norm) ** 2 + one) + _UNDERFLOW
            if norm > _LARGEST:
                norm, slack = 0.0, math.inf
            queries.norms[query], queries.offsets[query], queries.slacks[query] = norm, offset, slack
        _transpose(rows, count, ROWS, queries.panels[panel])


@inline
def high_of_low(references: References, queries: Queries, query: int, position: int, low: float) -> float:
    """The tile's lower bound, turned into a ceiling: a reference whose low is above it is farther than this one."""
    terms, column = references.terms[position // COLUMNS], position % COLUMNS
    width = np.float64(terms[2, column]) - np.float64(queries.norms[query]) * terms[1, column]
    return float(low + 2 * (width + queries.slacks[query]))


@inline
def high_of_distance(frame: Frame, queries: Queries, query: int, distance: float) -> float:
    """The same ceiling, from an exact distance."""
    key = distance * distance / 2 if frame.metric == L2 else distance
    return float(key * frame.scale**2 - queries.offsets[query] + 2 * queries.slacks[query])
