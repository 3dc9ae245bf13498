"""The scan for references with several labels: for each label, the nearest that has it and the nearest that lacks it.

A reference's class is its set of labels. Every reference that passes the screen gets its exact distance at once. The
nearest of all, the one leader that is kept, is the nearest without any label but its own, so only those are tracked.
"""

from typing import Any, NamedTuple

import numpy as np

from xnlp_kernels.arrays import Bool, Float32, Float64, Int64, aligned
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.search.nearest import NONE, Nearest, precedes
from xnlp_kernels.search.scan import offer_exactly
from xnlp_kernels.search.screen import Queries, References, high_of_distance, screen_tile
from xnlp_kernels.search.tile import COLUMNS, ROWS
from xnlp_kernels.simd import greater, lowest_set_bit


class LabelSets(NamedTuple):
    has: Bool  # (sets, labels)
    starts: Int64  # (sets + 1,): where each set's labels lie in `labels`
    labels: Int64

    @staticmethod
    def of(has: Bool) -> "LabelSets":
        return LabelSets(has, np.append(0, has.sum(axis=1).cumsum()), np.flatnonzero(has) % has.shape[1])


class Sides(NamedTuple):
    """Each is (queries, labels)."""

    with_rows: Int64
    with_distances: Float64
    without_rows: Int64  # valid for the labels of the query's nearest reference
    without_distances: Float64


def scan_labels(references: References, queries: Queries, sets: LabelSets, nearest: Nearest, sides: Sides) -> None:
    """Continue `nearest` and `sides`, which may be empty or hold other blocks' results."""
    ceilings = np.full(len(queries.norms), np.nan, np.float32)  # padding rows stay NaN, which nothing is under
    counts, present = np.zeros((2, sets.has.shape[1] + 1), np.int64)
    _scan(
        references,
        queries,
        sets,
        nearest,
        sides,
        counts,
        present,
        ceilings,
        aligned(ROWS, COLUMNS),
        np.empty(ROWS, np.int64),
    )


@inline
def _span(sets: LabelSets, label_set: int) -> slice:
    """Of a set's labels. That of NONE runs from the end to the start, and is empty."""
    return slice(sets.starts[label_set], sets.starts[label_set + 1])


@inline
def _reach(sets: LabelSets, nearest: Nearest, sides: Sides, query: int, some: Int64, counts: Any, all_: int) -> float:
    """How far a reference can be and still matter. It may have `some` labels, and has those whose count is `all_`."""
    reach: float = nearest.distances[query, -1]
    for i in range(len(some)):
        reach = greater(reach, sides.with_distances[query, some[i]])
    own = sets.labels[_span(sets, nearest.leader_classes[query, 0])]
    for i in range(len(own)):
        reach = reach if counts[own[i]] == all_ else greater(reach, sides.without_distances[query, own[i]])
    return reach


@inline
def _enter(rows: Int64, distances: Float64, label: int, distance: float, row: int) -> None:
    if precedes(distance, row, distances[label], rows[label]):
        distances[label], rows[label] = distance, row


@inline
def _offer(
    references: References, position: int, queries: Queries, query: int, sets: LabelSets, nearest: Nearest, sides: Sides
) -> None:
    label_set, former_set = references.classes[position], nearest.leader_classes[query, 0]
    former_distance, former_row = nearest.leader_distances[query, 0], nearest.leader_rows[query, 0]
    distance, row = offer_exactly(references, queries, query, references.order[position], label_set, nearest)
    for label in sets.labels[_span(sets, label_set)]:
        _enter(sides.with_rows[query], sides.with_distances[query], label, distance, row)
    if nearest.leader_rows[query, 0] == row:  # the former leader is now the one that may lack the leader's labels
        distance, row, label_set = former_distance, former_row, former_set
    for label in sets.labels[_span(sets, nearest.leader_classes[query, 0])]:
        if row != NONE and not sets.has[label_set, label]:
            _enter(sides.without_rows[query], sides.without_distances[query], label, distance, row)


@kernel
def _scan(
    references: References,
    queries: Queries,
    sets: LabelSets,
    nearest: Nearest,
    sides: Sides,
    counts: Int64,  # for each label, how many references of the panel have it
    present: Int64,  # room for the labels whose count is not 0
    ceilings: Float32,
    lows: Float32,
    masks: Int64,
) -> None:
    frame, some = references.frame, present[:0]
    for panel in range(len(references.panels)):
        label_sets = references.classes[panel * COLUMNS : (panel + 1) * COLUMNS]
        is_as_before = panel > 0 and references.classes[(panel - 1) * COLUMNS] == label_sets[-1]
        for label in some:
            counts[label] = 0
        size = 0
        for label_set in label_sets:
            for label in sets.labels[_span(sets, label_set)]:
                present[size] = label
                size += counts[label] == 0
                counts[label] += 1
        some = present[:size]
        for query in range(0 if is_as_before else len(queries.vectors)):
            reach = _reach(sets, nearest, sides, query, some, counts, len(label_sets))
            ceilings[query] = high_of_distance(frame, queries, query, reach)
        for strip in range(len(queries.panels)):
            hit_rows = screen_tile(references, panel, queries, strip, ceilings, lows, masks)
            while hit_rows:
                row = lowest_set_bit(hit_rows)
                hit_rows &= hit_rows - 1
                query, mask = strip * ROWS + row, masks[row]
                while mask:
                    column = lowest_set_bit(mask)
                    mask &= mask - 1
                    position, label_set = panel * COLUMNS + column, label_sets[column]
                    own = sets.labels[_span(sets, label_set)]
                    reach = _reach(sets, nearest, sides, query, own, sets.has[label_set], 1)
                    is_under = lows[row, column] <= np.float32(high_of_distance(frame, queries, query, reach))
                    if is_under and references.groups[position] != queries.left_out[query]:
                        _offer(references, position, queries, query, sets, nearest, sides)
                reach = _reach(sets, nearest, sides, query, some, counts, len(label_sets))
                ceilings[query] = high_of_distance(frame, queries, query, reach)
