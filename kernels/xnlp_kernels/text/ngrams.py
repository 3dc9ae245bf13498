"""From the bytes of normalised texts to rows of TF-IDF."""

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Int64
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.simd import fetch_line, lesser
from xnlp_kernels.text.fingerprints import LONGEST, MULTIPLIER, SHORTEST, Bytes, Fingerprints

Int32 = NDArray[np.int32]

_SPACE = ord(" ")
_AHEAD = 12  # look-ups in which a line can arrive from memory
_ZERO, _ONE = np.uint64(0), np.uint64(1)
_IN_WORD = np.array([byte >= 128 or chr(byte).isalnum() or chr(byte) == "_" for byte in range(256)])


@inline
def _extended(hashed: np.uint64, byte: int) -> np.uint64:
    return (hashed + np.uint64(byte + 1)) * MULTIPLIER


@kernel
def word_ngrams(
    utf8: Bytes,  # each text ends with a space, and every character beyond ASCII in it is part of a word
    offsets: Int64,  # (texts + 1,)
    found: Fingerprints,  # out: each word, and each pair of neighbouring words; as long as `utf8`
    starts: Int64,  # out: (texts + 1,) into `found`
) -> None:
    count = starts[0] = 0
    for text in range(len(offsets) - 1):
        word, pair, inside, follows = _ZERO, _ZERO, False, False
        for at in range(offsets[text], offsets[text + 1]):
            byte = utf8[at]
            if _IN_WORD[byte]:
                word, pair, inside = _extended(word, byte), _extended(pair, byte), True
            elif inside:
                found[count], found[count + 1] = word & ~_ONE, pair & ~_ONE
                count += 1 + follows
                word, pair, inside, follows = _ZERO, _extended(word, _SPACE), False, True
        starts[text + 1] = count


@kernel
def character_ngrams(
    utf8: Bytes,  # each text is words with one space before, between and after them
    offsets: Int64,
    found: Fingerprints,  # out: each run of characters with no space inside it; 4 for each byte of `utf8`
    starts: Int64,
) -> None:
    count = starts[0] = 0
    for text in range(len(offsets) - 1):
        stop = offsets[text + 1]
        for first in range(offsets[text], stop - 1):
            if utf8[first] & 0xC0 == 0x80:  # not the first byte of a character
                continue
            hashed, length = _ZERO, 0
            for at in range(first, stop):
                hashed = _extended(hashed, utf8[at])
                if at + 1 == stop or utf8[at + 1] & 0xC0 != 0x80:
                    length += 1
                    if length >= SHORTEST:
                        found[count] = hashed | _ONE
                        count += 1
                        if length == LONGEST or utf8[at] == _SPACE:
                            break
        starts[text + 1] = count


@kernel
def add_tallies(
    terms: Fingerprints,  # ascending, and ending with the largest that there can be
    counts: Int64,
    other_terms: Fingerprints,  # likewise
    other_counts: Int64,
    all_terms: Fingerprints,  # out: likewise
    sums: Int64,
) -> int:
    at, other, size, term = _ZERO, _ZERO, _ZERO, _ZERO
    while term != ~_ZERO:
        all_terms[size] = term = lesser(terms[at], other_terms[other])
        is_ours, is_theirs = terms[at] == term, other_terms[other] == term
        sums[size] = counts[at] * is_ours + other_counts[other] * is_theirs
        at, other, size = at + np.uint64(is_ours), other + np.uint64(is_theirs), size + _ONE
    return int(size)


@kernel
def look_up(
    found: Fingerprints,
    starts: Int64,
    known: Fingerprints,  # ascending, and ending with the largest that there can be
    columns: Int32,  # of each of `known`; negative for the last
    buckets: Int32,  # for each value of a fingerprint's highest bits, the first of `known` that is not below it
    shift: int,  # the number of other bits
    width: int,
    cells: Int32,  # out: text * width + column, for each known term
) -> int:
    count, last = 0, len(found) - 1
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1]):
            fetch_line(buckets, np.int64(found[lesser(at + 2 * _AHEAD, last)] >> np.uint64(shift)))
            coming = np.int64(buckets[found[lesser(at + _AHEAD, last)] >> np.uint64(shift)])
            fetch_line(known, coming)
            fetch_line(columns, coming)
            place = np.uint64(buckets[found[at] >> np.uint64(shift)])
            place += np.uint64(known[place] < found[at])  # the likeliest step, with no branch to mispredict
            while known[place] < found[at]:
                place += _ONE
            cells[count] = text * width + columns[place]
            count += (known[place] == found[at]) & (columns[place] >= 0)
    return count


@kernel
def count_cells(cells: Int32, width: int, starts: Int64, columns: Int32, counts: Float32) -> None:
    """Turns sorted cells into the rows of a sparse matrix."""
    at = count = starts[0] = 0
    for text in range(len(starts) - 1):
        last, run = -1, 0
        while at < len(cells) and cells[at] < (text + 1) * width:
            is_new = cells[at] != last
            count, run, last = count + is_new, 1 if is_new else run + 1, cells[at]
            columns[count - 1], counts[count - 1] = last - text * width, run
            at += 1
        starts[text + 1] = count


@kernel
def weigh(starts: Int64, columns: Int32, values: Float32, idf: Float32, kinds: Bytes) -> None:
    """Multiplies by the idf, then gives each row's words unit length, and its characters too."""
    for text in range(len(starts) - 1):
        words = characters = 0.0
        for at in range(starts[text], starts[text + 1]):
            values[at] *= idf[columns[at]]
            square, kind = np.float64(values[at] * values[at]), kinds[columns[at]]
            words, characters = words + square * (1 - kind), characters + square * kind
        words, characters = np.sqrt(words), np.sqrt(characters)
        for at in range(starts[text], starts[text + 1]):
            values[at] /= characters if kinds[columns[at]] else words
