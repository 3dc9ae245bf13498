"""TF-IDF of word and character n-grams. Characters make it work for text without spaces."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from xnlp_kernels.arrays import Float32

Sparse = Any  # a SciPy CSR matrix

_OPENING = 400  # characters


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _opening(text: str) -> str:
    return " ".join(_normal(text[: 8 * _OPENING]).split())[:_OPENING]


_COUNTERS: dict[str, dict[str, Any]] = {
    "words": {"preprocessor": _normal, "token_pattern": r"\w+", "ngram_range": (1, 2), "max_features": 100_000},
    "characters": {"preprocessor": _opening, "analyzer": "char_wb", "ngram_range": (2, 5), "max_features": 50_000},
}
KINDS = tuple(_COUNTERS)


class Terms(NamedTuple):
    names: Sequence[str]
    idf: Float32


class Tfidf:
    def __init__(self, kind: str, terms: Terms) -> None:
        self.terms = terms
        self._counter = CountVectorizer(vocabulary=list(terms.names), dtype=np.float32, **_COUNTERS[kind])

    @staticmethod
    def fit(kind: str, texts: Sequence[str]) -> tuple["Tfidf", Sparse]:
        counter = CountVectorizer(dtype=np.float32, **_COUNTERS[kind])
        if any(map(counter.build_analyzer(), texts)):
            counts, names = counter.fit_transform(texts), counter.get_feature_names_out().tolist()
        else:  # such as words, in texts that are all emoji. No text has the empty term.
            counts, names = sparse.csr_matrix((len(texts), 1), dtype=np.float32), [""]
        idf = 1 + np.log((1 + len(texts)) / (1 + np.bincount(counts.indices, minlength=len(names))))
        tfidf = Tfidf(kind, Terms(names, idf.astype(np.float32)))
        return tfidf, tfidf._weighted(counts)

    def transform(self, texts: Sequence[str]) -> Sparse:
        return self._weighted(self._counter.transform(texts))

    def _weighted(self, counts: Sparse) -> Sparse:
        counts.sort_indices()  # sums then run in one order, so a training text and the same query are identical
        counts.data = (1 + np.log(counts.data)) * self.terms.idf[counts.indices]
        return normalize(counts, copy=False)
