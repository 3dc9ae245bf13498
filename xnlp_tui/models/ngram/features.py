"""TF-IDF of word and character n-grams. Characters make it work for text without spaces."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

import numpy as np

from xnlp_kernels.arrays import Int64, frozen
from xnlp_kernels.text.fingerprints import CHARACTERS, LONGEST, SHORTEST, WORDS, Fingerprints
from xnlp_kernels.text.ngrams import character_ngrams, count_cells, look_up, weigh, word_ngrams
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.models.ngram.terms import OPENING, Vocabulary, normal, opening
from xnlp_tui.search.threads import run_all, slices, thread_count

MOST_TERMS = {WORDS: 100_000, CHARACTERS: 50_000}

_PER_BYTE = LONGEST - SHORTEST + 1
_TEXTS_AT_ONCE, _NGRAMS_AT_ONCE = 1_024, 1 << 18  # a block's cells, texts times terms, must fit 31 bits
_SEPARATOR = re.compile(r"[^\w\x00-\x7f]")

Tally = tuple[Fingerprints, Int64]


def blocks_of(texts: Sequence[str], most: int = _TEXTS_AT_ONCE) -> list[slice]:
    """Runs of texts whose n-grams stay in the cache."""
    blocks, start, size = [], 0, 0
    for stop, length in enumerate(map(len, texts), 1):
        size += length + _PER_BYTE * min(length, OPENING)
        if size >= _NGRAMS_AT_ONCE or stop - start == most or stop == len(texts):
            blocks.append(slice(start, stop))
            start, size = stop, 0
    return blocks


def tfidf(texts: Sequence[str], vocabulary: Vocabulary) -> Sparse:
    """Of one block."""
    return _weighted(_counts(texts, vocabulary), vocabulary)


def counted_ngrams(texts: Sequence[str]) -> tuple[Vocabulary, Sparse]:
    """The commonest terms, commonest first, and the texts' TF-IDF."""
    blocks = blocks_of(texts)
    with progress("Counting n-grams", 2 * len(blocks)) as advance:
        tallies: list[Tally] = []
        for some in slices(len(blocks), 8 * thread_count()):
            tallies += run_all(lambda block: _tally(texts[block]), blocks[some], lambda _: advance(1))
            if sum(len(terms) for terms, _ in tallies) > 3 * len(tallies[0][0]):  # so that merging takes linear time
                tallies = [_merged(tallies)]
        if not any(len(terms) for terms, _ in tallies):
            raise XnlpError("every training text is empty; check --text-column")
        chosen = _commonest(*_merged(tallies))
        del tallies
        vocabulary = Vocabulary(chosen, np.empty(len(chosen), np.float32))
        counts = run_all(lambda block: _counts(texts[block], vocabulary), blocks, lambda _: advance(1))
        holders = sum(np.bincount(block.columns, minlength=len(chosen)) for block in counts)
        vocabulary.idf[:] = 1 + np.log((1 + len(texts)) / (1 + holders))
        return vocabulary, Sparse.stacked(run_all(lambda block: _weighted(block, vocabulary), counts))


def _ngrams(texts: Sequence[str]) -> list[tuple[Fingerprints, Int64]]:
    """For each kind, every occurrence of a term, and where each text's occurrences start."""

    def found(kernel: Callable[..., None], prepared: Iterable[str], per_byte: int) -> tuple[Fingerprints, Int64]:
        encoded = [text.encode(errors="surrogatepass") for text in prepared]
        utf8, offsets = np.frombuffer(b"".join(encoded), np.uint8), np.array([0, *accumulate(map(len, encoded))])
        fingerprints, starts = np.empty(per_byte * len(utf8) + 1, np.uint64), np.empty(len(offsets), np.int64)
        kernel(utf8, offsets, fingerprints, starts)
        return fingerprints[: starts[-1]], starts

    texts = list(texts)
    words = ((text if text.isascii() else _SEPARATOR.sub(" ", text)) + " " for text in map(normal, texts))
    openings = (text and f" {text} " for text in map(opening, texts))
    return [found(word_ngrams, words, 1), found(character_ngrams, openings, _PER_BYTE)]


def _tally(texts: Sequence[str]) -> Tally:
    return np.unique(np.concatenate([found for found, _ in _ngrams(texts)]), return_counts=True)


def _merged(tallies: list[Tally]) -> Tally:
    terms, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(terms)
    terms = terms[order]
    firsts = np.flatnonzero(np.append(True, terms[1:] != terms[:-1])[: len(terms)])
    return terms[firsts], np.add.reduceat(counts[order], firsts)


def _commonest(terms: Fingerprints, counts: Int64) -> Fingerprints:
    """Ties go to the lower fingerprint, which favours no part of the alphabet or of the file."""
    ranked = terms[np.argsort(-counts, kind="stable")]
    places = [np.flatnonzero(ranked & np.uint64(1) == kind)[:most] for kind, most in MOST_TERMS.items()]
    return ranked[np.sort(np.concatenate(places))]


def _counts(texts: Sequence[str], vocabulary: Vocabulary) -> Sparse:
    kinds, width, count = _ngrams(texts), len(vocabulary), 0
    cells = np.empty(sum(len(found) for found, _ in kinds), np.int32)
    for found, starts in kinds:
        count += look_up(found, starts, *vocabulary.ascending, *vocabulary.buckets, width, cells[count:])
    cells = cells[:count]
    cells.sort()
    starts, columns, counts = np.empty(len(texts) + 1, np.int64), np.empty_like(cells), np.empty(count, np.float32)
    count_cells(cells, width, starts, columns, counts)
    return Sparse(starts, columns[: starts[-1]].copy(), counts[: starts[-1]].copy(), width)


def _weighted(counts: Sparse, vocabulary: Vocabulary) -> Sparse:
    """In place."""
    np.add(np.log(counts.values, out=counts.values), 1, out=counts.values)
    weigh(*counts.arrays, frozen(vocabulary.idf), vocabulary.kinds)
    return counts
