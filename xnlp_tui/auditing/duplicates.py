"""Rows that say the same: duplicates within a file, leaks between files, and conflicts between their labels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.auditing.distinct import Distinct
from xnlp_tui.auditing.findings import Found
from xnlp_tui.auditing.pool import Pool
from xnlp_tui.auditing.task import Neighbourhood
from xnlp_tui.core.copies import bare
from xnlp_tui.core.events import progress
from xnlp_tui.core.tokens import tokens_of
from xnlp_tui.search.threads import slices

_ALIKE = 0.9  # the share of their runs of three tokens that two texts have in common
_SHORTEST_NEAR_COPY = 40  # bytes; in a shorter text, any changed word takes it under _ALIKE
_CANDIDATES = 5
_HASHES, _FEWEST_SHARED, _WINDOW = (
    12,
    2,
    8,
)  # texts that share 75% of their windows of bytes pass, but for 2 in a million
_CLOSE = {"l2": 0.1, "cos": 0.01}  # of the usual distance to the nearest row; cos grows as the square of l2


class Links(NamedTuple):
    """Pairs of distinct rows that are nearly copies."""

    first: Int64
    second: Int64
    likeness: Float64  # up to 1


def links_of_texts(texts: Sequence[str], near: Neighbourhood) -> Links:
    lengths, hashes = np.empty(len(texts)), np.empty((len(texts), _HASHES), np.uint32)
    with progress("Comparing texts", len(texts)) as advance:
        for some in slices(len(texts), 1_000):
            lengths[some], hashes[some] = _min_hashes(texts[some])
            advance(some.stop - some.start)
    others = near.rows[:, :_CANDIDATES]
    shared = np.column_stack([np.sum(hashes == hashes[each], axis=1) for each in others.T])
    could_be = (shared >= _FEWEST_SHARED) & (np.abs(lengths[others] / lengths[:, None] - 1) < 0.15)
    rows, slots = np.nonzero(could_be & (lengths[:, None] >= _SHORTEST_NEAR_COPY))

    @lru_cache(maxsize=1_000)
    def shingles(place: int) -> set[tuple[str, ...]]:
        tokens = tokens_of(texts[place])
        return set(zip(tokens, tokens[1:], tokens[2:], strict=False))

    pairs = (map(shingles, pair) for pair in zip(rows.tolist(), others[rows, slots].tolist(), strict=True))
    likeness = np.array([min(0.999, len(a & b) / max(1, len(a | b))) for a, b in pairs])
    alike = likeness >= _ALIKE
    return Links(rows[alike], others[rows, slots][alike], likeness[alike])


def _min_hashes(texts: Sequence[str]) -> tuple[Int64, NDArray[np.uint32]]:
    """Lengths, and MinHash signatures, which rule out most pairs far faster than their tokens could."""
    kept = [bare(text).ljust(_WINDOW) for text in texts]
    lengths, joined = np.array(list(map(len, kept))), b"".join(kept)
    windows = np.ndarray(len(joined) - _WINDOW + 1, np.uint64, joined, strides=(1,)).copy()
    ends = np.cumsum(lengths)
    bounds = np.column_stack([ends - lengths, ends - _WINDOW + 1]).ravel()[:-1]  # a text's windows, then those across
    multipliers = np.random.default_rng(0).integers(1 << 63, size=_HASHES, dtype=np.uint64) * 2 + 1
    least = np.column_stack([np.minimum.reduceat(windows * each, bounds)[::2] for each in multipliers])
    return lengths, (least >> 24).astype(np.uint32)


def links_of_vectors(near: Neighbourhood, metric: str) -> Links:
    usual = np.median(near.distances[:, 0])
    rows, slots = np.nonzero(near.distances[:, :_CANDIDATES] <= _CLOSE[metric] * usual)
    return Links(rows, near.rows[rows, slots], 1 - near.distances[rows, slots] / (usual or 1))


def find_copies(nearly: Links, distinct: Distinct, pool: Pool) -> dict[str, Found]:
    """The first row of a group, by file and then by number, is the original."""
    count, files, numbers, labels = len(pool), pool.files, pool.numbers, pool.labels.codes
    leaders = distinct.places[distinct.groups[distinct.of_rows]]
    repeats = np.flatnonzero(leaders != np.arange(count))
    first = np.append(repeats, distinct.places[nearly.first])
    second = np.append(leaders[repeats], distinct.places[nearly.second])
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (count, count))
    groups = sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
    sizes = np.bincount(groups)[groups]
    likeness = np.zeros(count)  # of each group of copies, to the nearest other
    for ends in nearly.first, nearly.second:
        np.maximum.at(likeness, leaders[distinct.places[ends]], nearly.likeness)
    members = np.flatnonzero(sizes > 1)
    members = members[np.lexsort((numbers[members], files[members]))]

    def found(places: Int64, chosen: Bool, related: Int64) -> Found:
        places, related = places[chosen], related[chosen]
        ours, theirs = leaders[places], leaders[related]
        scores = np.where(ours == theirs, 1.0, np.minimum(likeness[ours], likeness[theirs]))
        return Found(places, scores, related[:, None], sizes[places])

    original = _firsts(members, groups)
    files = np.where(pool.is_added, 0, files)  # added files train too, and leak nothing
    twin = _firsts(members, groups, files, labels)
    labelled = members[labels[members] >= 0]
    leader = _firsts(labelled, groups)
    differs = labels[labelled] != labels[leader]
    dissenter = np.full(count, -1)  # by group: its first row with another label than its leader's
    dissenter[groups[labelled[differs]]] = _firsts(labelled[differs], groups)
    opponent = np.where(differs, leader, dissenter[groups[labelled]])
    return {
        "conflict": found(labelled, opponent >= 0, opponent),
        "leak": found(members, files[original] != files[members], original),
        "duplicate": found(members, twin != members, twin),
    }


def _firsts(places: Int64, *keys: Int64) -> Int64:
    """For each place, the first that has the same keys."""
    rows = np.column_stack([key[places] for key in keys])
    _, first, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return places[first[inverse.ravel()]]
