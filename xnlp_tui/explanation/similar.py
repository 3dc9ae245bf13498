"""Finds the training texts that read most like a text: by TF-IDF cosine, whatever the model and the labels.

There is no index to build or store. The text's rarest words are looked up by literal search in one joined string, and
only the best few dozen rows are split into words.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import regex

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.copies import bare
from xnlp_tui.core.tokens import UNSPACED

_MOST_CHARACTERS, _SHORTEST_OPENING = 100_000_000, 200  # of all texts; beyond that, each is known by its opening
_LONGEST_OPENING = 10_000
_SAMPLED_BYTES = 400_000  # for the words' frequencies
_MOST_SCANNED_BYTES, _FEWEST_SCANS, _MOST_SCANS, _MOST_HITS = 300_000_000, 6, 40, 2_000  # for each text asked about
_CANDIDATES, _MOST_COPIES = 48, 5_000
_LEAST_COSINE = 0.05  # below it, texts share only such words as "the"

_UNSPACED, _IN_A_WORD = regex.compile(UNSPACED), regex.compile(r"[\p{L}\p{N}\p{M}\p{So}]")
_PAIR = regex.compile(f"{UNSPACED}  {UNSPACED}")
_ASCII = bytes(ord(each.lower()) if each.isalnum() else 32 for each in map(chr, range(128))).ljust(256)


class _Spacing(dict[int, str]):
    """For `str.translate`: punctuation becomes a space, and an emoji or a character of an unspaced script a word."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        stands_alone = _UNSPACED.match(character) or unicodedata.category(character) == "So"
        self[code] = " " if not _IN_A_WORD.match(character) else f" {character} " if stands_alone else character
        return self[code]


_SPACING = _Spacing()


class SimilarTexts:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._opening = min(_LONGEST_OPENING, max(_SHORTEST_OPENING, _MOST_CHARACTERS // max(1, len(texts))))
        self._joined, ends = bytearray(b" "), [0]
        for text in texts:
            self._joined += _spaced(text[: self._opening])
            self._joined += b" \n "
            ends.append(len(self._joined) - 1)
        self._offsets = np.array(ends)
        sampled = np.linspace(0, len(texts), 1 + math.ceil(len(texts) * min(1, _SAMPLED_BYTES / len(self._joined))))
        self._sample_size = len(sampled) - 1
        self._frequencies = Counter(term for row in sampled[:-1] for term in set(self._terms_of(int(row))))

    def of(self, text: str, count: int = 3, skip: int | None = None) -> list[int]:
        """Places among the texts, most alike first, one for each group of copies. `skip` leaves out its whole group."""
        query = self._vector(_terms(_spaced(text[:_LONGEST_OPENING])))
        cosines = {}
        for row in islice(self._without_copies(self._candidates(query), skip), max(count, _CANDIDATES)):
            other = self._vector(self._terms_of(row))
            cosines[row] = sum(query[term] * other[term] for term in query if term in other)
        best = sorted(cosines, key=lambda row: (-cosines[row], row))
        return [row for row in best[:count] if cosines[row] >= _LEAST_COSINE]

    def _candidates(self, query: dict[bytes, float]) -> list[int]:
        """Rows that share a term, by a rough cosine that takes a row's size in bytes for its squared norm."""
        scans = min(_MOST_SCANS, max(_FEWEST_SCANS, _MOST_SCANNED_BYTES // len(self._joined)))
        scores, hits_left = np.zeros(len(self._texts)), _MOST_HITS + len(self._texts) // 20
        for term in sorted(query, key=lambda term: (-query[term], -len(term)))[:scans]:
            rows = self._rows_with(term, hits_left)
            scores[rows] += query[term] * self._rarity(term)
            if not (hits_left := hits_left - len(rows)):
                break
        rows = np.flatnonzero(scores)
        rough = scores[rows] / np.sqrt(self._offsets[rows + 1] - self._offsets[rows])
        return list(rows[np.argsort(-rough, kind="stable")[:_MOST_COPIES]].tolist())

    def _rows_with(self, term: bytes, most: int) -> Int64:
        find, pattern, places = self._joined.find, b" " + term + b" ", list[int]()
        place = find(pattern)
        while place >= 0 and len(places) < most:
            places.append(place)
            place = find(pattern, find(b"\n", place))
        return np.searchsorted(self._offsets, places, side="right") - 1

    def _without_copies(self, rows: Iterable[int], skip: int | None) -> Iterator[int]:
        seen = set() if skip is None else {bare(self._texts[skip])}
        for row in rows:
            if (key := bare(self._texts[row])) not in seen:
                seen.add(key)
                yield row

    def _terms_of(self, row: int) -> list[bytes]:
        return _terms(bytes(self._joined[self._offsets[row] : self._offsets[row + 1]]))

    def _rarity(self, term: bytes) -> float:
        return math.log((self._sample_size + 1) / (self._frequencies[term] + 0.5))

    def _vector(self, terms: list[bytes]) -> dict[bytes, float]:
        weights = {term: (1 + math.log(count)) * self._rarity(term) for term, count in Counter(terms).items()}
        norm = math.hypot(*weights.values())
        return {term: weight / norm for term, weight in weights.items()}


def _spaced(text: str) -> bytes:
    """Lower-cased words, with only spaces between them."""
    if text.isascii():
        return text.encode().translate(_ASCII)
    return unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).encode()


def _terms(spaced: bytes) -> list[bytes]:
    """The words, and each two neighbouring characters of an unspaced script."""
    pairs = () if spaced.isascii() else _PAIR.findall(spaced.decode(), overlapped=True)
    return [*spaced.split(), *(pair.encode() for pair in pairs)]
