"""The references that turn up in the most lists of neighbours, and the queries that they draw."""

from dataclasses import dataclass

import numpy as np

from xnlp_kernels.arrays import Int64
from xnlp_tui.evaluation.results import Results

_TOP = 200


@dataclass(frozen=True, eq=False)
class Hub:
    place: int  # among the references
    attracted: Int64  # the queries that have it as a neighbour, the misled first
    misled: int  # of those, the ones wrongly predicted as its class


@dataclass(frozen=True)
class Hubs:
    histogram: list[int]  # how many references have each k-occurrence, from 0
    top: list[Hub]


def find_hubs(results: Results) -> Hubs:
    from xnlp_kernels.hubness import k_occurrence  # loads Numba

    neighbours, labels = results.predictions.nearby.neighbours, results.references.labels
    predicted = results.predicted.among(labels.names).codes
    counts = k_occurrence(neighbours, len(labels))
    places = np.argsort(-counts, kind="stable")[: min(_TOP, np.count_nonzero(counts))]
    is_top = np.zeros(len(labels), np.bool_)
    is_top[places] = True
    cells = np.flatnonzero(is_top[neighbours])
    found, top = neighbours.ravel()[cells], []
    for place in places.tolist():
        attracted = cells[found == place] // neighbours.shape[1]
        misled = results.wrong[attracted] & (predicted[attracted] == labels.codes[place])
        top.append(Hub(place, attracted[np.argsort(~misled, kind="stable")], int(misled.sum())))
    return Hubs(np.bincount(counts).tolist(), top)
