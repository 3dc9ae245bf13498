"""Each word's exact share of a linear function of a text's TF-IDF. Nothing here loads Numba."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import regex

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.text.fingerprints import CHARACTERS, LONGEST, SHORTEST, WORDS, fingerprints_of
from xnlp_store.format import Strings
from xnlp_tui.core.tokens import Span
from xnlp_tui.models.ngram.terms import Vocabulary, head, normal, opening
from xnlp_tui.models.protocol import Words

# Scripts without spaces are cut where the script changes, and into pieces about as long as their words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = rf"[\w--{_UNSPACED}]"
_WORD = regex.compile(
    rf"(?V1){_LETTER}+(?:['’]{_LETTER}+)*|(?:(?=\p{{Han}})\X){{1,2}}|(?:(?=[\p{{Hiragana}}])\X)+"
    rf"|(?:(?=[\p{{Katakana}}ーｰ])\X)+|(?:(?={_UNSPACED})\X){{1,4}}|(?=\p{{So}})\X"
)

_Occurrence = tuple[str, Sequence[int]]  # a term, and the words that share it


def weighed_words(text: str, vocabulary: Vocabulary, weights_of: Callable[[Int64], Float64]) -> Words:
    """`weights_of` gives the function's weights for some columns."""
    spans, owners = _words_of(text)
    importance, known = np.zeros(len(spans)), np.zeros(len(spans), np.bool_)
    for kind, found in (WORDS, _word_ngrams(text, owners)), (CHARACTERS, _character_ngrams(text, owners)):
        occurrences = list(found)
        terms = Strings.of(term for term, _ in occurrences)
        columns = vocabulary.columns(fingerprints_of(terms.utf8, terms.offsets, kind))
        sharers = [occurrences[at][1] for at in np.flatnonzero(columns >= 0)]
        if sharers:
            distinct, places, counts = np.unique(columns[columns >= 0], return_inverse=True, return_counts=True)
            values = (1 + np.log(counts)) * vocabulary.idf[distinct]
            each = weights_of(distinct) * values / np.linalg.norm(values) / counts
            words, sizes = [word for some in sharers for word in some], [len(some) for some in sharers]
            np.add.at(importance, words, np.repeat(each[places] / sizes, sizes))
            known[words] = True
    return Words(spans, importance, known)


def _words_of(text: str) -> tuple[list[Span], list[int]]:
    """The words' spans, and the word that owns each character of the normalised text.

    Punctuation belongs to the word that it touches. Where it touches none, it is a word.
    """
    spans: list[Span] = []
    owners: list[int] = []
    for run in re.finditer(r"(\s*)(\S+)", text):
        (start, stop), first = run.span(2), len(spans)
        spans += [word.span() for word in _WORD.finditer(text, start, stop)] or [(start, stop)]
        edges = [run.start(), *(edge for edge, _ in spans[first + 1 :]), stop]
        size = len(owners) + len(normal(run[0]))
        for word in range(len(edges) - 1):
            owners += [first + word] * len(normal(text[edges[word] : edges[word + 1]]))
        owners += [len(spans) - 1] * (size - len(owners))
        del owners[size:]  # normalising may join characters across an edge
    return spans, owners


def _word_ngrams(text: str, owners: list[int]) -> Iterator[_Occurrence]:
    before = None
    for word in re.finditer(r"\w+", normal(text)):
        stop = owners[word.end() - 1] + 1
        yield word[0], range(owners[word.start()], stop)
        if before:
            first, second = owners[before.end() - 1], owners[word.start()]
            yield f"{before[0]} {word[0]}", [*range(owners[before.start()], first + 1), *range(second, stop)]
        before = word


def _character_ngrams(text: str, owners: list[int]) -> Iterator[_Occurrence]:
    for word, place in zip(opening(text).split(), re.finditer(r"\S+", head(text)), strict=False):
        padded, own = f" {word} ", owners[place.start() : place.start() + len(word)]
        own = [own[0], *own, *own[-1:] * (len(padded) - len(own) - 1)]
        for size in range(SHORTEST, LONGEST + 1):
            for at in range(len(padded) - size + 1):
                yield padded[at : at + size], range(own[at], own[at + size - 1] + 1)
