"""Rows that say the same: duplicates within a file, leaks between files, and conflicts between their labels."""

import hashlib
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.auditing.findings import Found
from xnlp_tui.auditing.label_errors import Neighbourhood
from xnlp_tui.core.events import progress
from xnlp_tui.core.tokens import tokens_of
from xnlp_tui.search.threads import slices

_ALIKE = 0.9  # the share of their runs of three tokens that two texts have in common
_SHORTEST_NEAR_COPY = 40  # characters; in a shorter text, any changed word takes it under _ALIKE
_CANDIDATES = 5
_CLOSE = {"l2": 0.1, "cos": 0.01}  # of the usual distance to the nearest row; cos grows as the square of l2
_FILLER = regex.compile(r"[\s\p{P}\p{Z}\p{Cf}]+")


class Links(NamedTuple):
    first: Int64
    second: Int64
    likeness: Float64  # up to 1


def links_of_texts(texts: Sequence[str], near: Neighbourhood) -> Links:
    """Every text that repeats another, letter case, spacing and punctuation aside; and neighbours that nearly do."""
    firsts, lengths, seen = np.empty(len(texts), np.int64), np.empty(len(texts)), dict[bytes, int]()
    with progress("Comparing texts", len(texts)) as advance:
        for some in slices(len(texts), 5_000):
            for place, bare in enumerate(map(_bare, texts[some]), some.start):
                digest = hashlib.sha256(bare.encode(errors="surrogatepass")).digest()[:16]
                firsts[place], lengths[place] = seen.setdefault(digest, place), len(bare)
            advance(some.stop - some.start)
    others = near.rows[:, :_CANDIDATES]
    could_be = (firsts[:, None] != firsts[others]) & (np.abs(lengths[others] / (lengths[:, None] + 1) - 1) < 0.15)
    rows, slots = np.nonzero(could_be & (lengths[:, None] >= _SHORTEST_NEAR_COPY))

    @lru_cache(maxsize=1_000)
    def shingles(place: int) -> set[tuple[str, ...]]:
        tokens = tokens_of(texts[place])
        return set(zip(tokens, tokens[1:], tokens[2:], strict=False))

    pairs = (map(shingles, pair) for pair in zip(rows.tolist(), others[rows, slots].tolist(), strict=True))
    likeness = np.array([min(0.999, len(a & b) / max(1, len(a | b))) for a, b in pairs])
    repeats, alike = np.flatnonzero(firsts != np.arange(len(texts))), likeness >= _ALIKE
    return Links(
        np.append(repeats, rows[alike]),
        np.append(firsts[repeats], others[rows, slots][alike]),
        np.append(np.ones(len(repeats)), likeness[alike]),
    )


def links_of_vectors(near: Neighbourhood, metric: str) -> Links:
    usual = np.median(near.distances[:, 0])
    rows, slots = np.nonzero(near.distances[:, :_CANDIDATES] <= _CLOSE[metric] * usual)
    return Links(rows, near.rows[rows, slots], 1 - near.distances[rows, slots] / (usual or 1))


def find_copies(links: Links, files: Int64, numbers: Int64, labels: Int64) -> dict[str, Found]:
    """The first row of a group, by file and then by number, is the original. A missing label is negative."""
    count = len(files)
    graph = sparse.coo_array((np.ones(len(links.first)), (links.first, links.second)), (count, count))
    groups = sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
    sizes = np.bincount(groups)[groups]
    likeness = np.zeros(count)
    for ends in links.first, links.second:
        np.maximum.at(likeness, ends, links.likeness)
    members = np.flatnonzero(sizes > 1)
    members = members[np.lexsort((numbers[members], files[members]))]

    def found(places: Int64, chosen: Bool, related: Int64) -> Found:
        places, related = places[chosen], related[chosen]
        return Found(places, np.minimum(likeness[places], likeness[related]), related[:, None], sizes[places])

    original = _firsts(members, groups)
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


def _bare(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return str(_FILLER.sub("", folded)) or "".join(folded.split())  # so that :) and :( stay apart
