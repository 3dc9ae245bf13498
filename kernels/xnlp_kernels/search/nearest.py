"""What a search keeps for each query, and how two partial searches merge. Ties go to the lower reference row."""

from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.jit import inline, kernel

NONE = -1  # in place of a row or a class. The distance beside it is infinite.


class Nearest(NamedTuple):
    """A class's *leader* is its nearest reference. Lists run from near to far."""

    distances: Float64  # (queries, k)
    rows: Int64
    leader_distances: Float64  # (queries, leaders): those of the nearest few classes
    leader_rows: Int64
    leader_classes: Int64
    wanted_classes: Int64  # (queries,): given by the caller; this class's leader is found however far it is
    wanted_distances: Float64
    wanted_rows: Int64

    @staticmethod
    def empty(wanted_classes: Int64, k: int, leaders: int) -> "Nearest":
        count = len(wanted_classes)
        return Nearest(
            distances=np.full((count, k), np.inf),
            rows=np.full((count, k), NONE),
            leader_distances=np.full((count, leaders), np.inf),
            leader_rows=np.full((count, leaders), NONE),
            leader_classes=np.full((count, leaders), NONE),
            wanted_classes=np.array(wanted_classes, np.int64),
            wanted_distances=np.full(count, np.inf),
            wanted_rows=np.full(count, NONE),
        )

    def part(self, queries: slice | Int64) -> "Nearest":
        """A slice gives a view, and searching into it fills this one. An array gives a copy, to be `put` back."""
        return Nearest._make(field[queries] for field in self)

    def put(self, queries: Int64, part: "Nearest") -> None:
        for field, values in zip(self, part, strict=True):
            field[queries] = values


@inline
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@inline
def offer_neighbour(nearest: Nearest, query: int, distance: float, row: int) -> bool:
    distances, rows = nearest.distances[query], nearest.rows[query]
    slot = len(rows) - 1
    if not precedes(distance, row, distances[slot], rows[slot]):
        return False
    while slot > 8 and rows[slot - 8] == NONE:  # empty slots need no moving
        slot -= 8
    while slot and precedes(distance, row, distances[slot - 1], rows[slot - 1]):
        distances[slot], rows[slot] = distances[slot - 1], rows[slot - 1]
        slot -= 1
    distances[slot], rows[slot] = distance, row
    return True


@inline
def _leader_slot(nearest: Nearest, query: int, label: int) -> int:
    """The entry that a reference of this class has to beat: its class's own, or else the last."""
    classes = nearest.leader_classes[query]
    slot = 0
    while slot < len(classes) - 1 and classes[slot] != label:
        slot += 1
    return slot


@inline
def _offer_leader(nearest: Nearest, query: int, distance: float, row: int, label: int) -> None:
    distances, rows = nearest.leader_distances[query], nearest.leader_rows[query]
    classes = nearest.leader_classes[query]
    slot = _leader_slot(nearest, query, label)
    if not precedes(distance, row, distances[slot], rows[slot]):
        return
    while slot and precedes(distance, row, distances[slot - 1], rows[slot - 1]):
        distances[slot], rows[slot], classes[slot] = distances[slot - 1], rows[slot - 1], classes[slot - 1]
        slot -= 1
    distances[slot], rows[slot], classes[slot] = distance, row, label


@inline
def _offer_wanted(nearest: Nearest, query: int, distance: float, row: int) -> None:
    if precedes(distance, row, nearest.wanted_distances[query], nearest.wanted_rows[query]):
        nearest.wanted_distances[query], nearest.wanted_rows[query] = distance, row


@inline
def offer(nearest: Nearest, query: int, distance: float, row: int, label: int) -> bool:
    """Enter a reference wherever it belongs, and say whether it is among the k nearest."""
    _offer_leader(nearest, query, distance, row, label)
    if label == nearest.wanted_classes[query]:
        _offer_wanted(nearest, query, distance, row)
    return offer_neighbour(nearest, query, distance, row)


@kernel
def merge(into: Nearest, other: Nearest) -> None:
    """Add a search of the same queries over other references. The order of merges does not matter."""
    for query in range(len(into.rows)):
        for slot in range(other.rows.shape[1]):
            offer_neighbour(into, query, other.distances[query, slot], other.rows[query, slot])
        for slot in range(other.leader_rows.shape[1]):
            distance, row = other.leader_distances[query, slot], other.leader_rows[query, slot]
            _offer_leader(into, query, distance, row, other.leader_classes[query, slot])
        _offer_wanted(into, query, other.wanted_distances[query], other.wanted_rows[query])
