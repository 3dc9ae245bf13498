"""The default model. It needs no download, no torch and no word boundaries.

A vector is a linear SVM's centred class scores, which put a text near its class, joined to an SVD of its TF-IDF, which
puts it near texts that read alike. The kernels are imported late: loading a model and weighing words need none.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_tui.core.events import progress
from xnlp_tui.core.labels import LabelSets
from xnlp_tui.models.ngram.sparse import Sparse
from xnlp_tui.models.ngram.terms import Vocabulary
from xnlp_tui.models.protocol import Contrast, Encoded, Examples, Fitted, Weights, Words

_TOPIC_WEIGHT = 0.3
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class NgramModel:
    vocabulary: Vocabulary
    coefficients: Float32  # (terms, classes)
    intercepts: Float32
    topics: NDArray[np.floating]  # (the first terms, 128); each value fits float16
    scale: float  # one for all rows: scaling each to unit length would erase its margin

    def encode(self, texts: Sequence[str]) -> Encoded:
        from xnlp_tui.models.ngram.features import blocks_of, tfidf

        blocks = blocks_of(texts)
        if len(blocks) <= 1:
            return self._project(tfidf(texts, self.vocabulary))
        return self._in_blocks(lambda rows: tfidf(texts[rows], self.vocabulary), blocks)

    def words(self, text: str, contrast: Contrast) -> Words:
        """The importances and the difference of the intercepts add up to the margin."""
        from xnlp_tui.models.ngram.words import weighed_words

        def of_class(column: int | None, terms: Int64) -> Float64:
            if column is None or contrast.predicted is None:
                return np.zeros(len(terms))
            return self.coefficients[terms, column].astype(np.float64)

        return weighed_words(
            text, self.vocabulary, lambda terms: of_class(contrast.predicted, terms) - of_class(contrast.rival, terms)
        )

    def weights(self) -> Weights:
        return {
            "fingerprints": self.vocabulary.fingerprints,
            "idf": self.vocabulary.idf,
            "coefficients": self.coefficients,
            "intercepts": self.intercepts,
            "topics": self.topics.astype(np.float16),
            "scale": np.array([self.scale]),
        }

    @cached_property
    def _topics(self) -> Float32:
        return self.topics.astype(np.float32, copy=False)

    def _project(self, matrix: Sparse) -> Encoded:
        scores = matrix @ self.coefficients + self.intercepts
        centred = scores - scores.mean(axis=1, keepdims=True)
        topics = _TOPIC_WEIGHT * unit_length(matrix @ self._topics)
        return Encoded(np.concatenate([centred / np.float32(self.scale), topics], axis=1), scores)

    def _in_blocks(self, matrix_of: Callable[[slice], Sparse], blocks: Sequence[slice]) -> Encoded:
        from xnlp_tui.search.threads import run_all

        count, shapes = blocks[-1].stop, self._project(matrix_of(slice(0, 0)))
        wholes = [np.empty((count, part.shape[1]), part.dtype) for part in shapes if part is not None]

        def project(rows: slice) -> int:
            for whole, part in zip(wholes, self._project(matrix_of(rows)), strict=False):
                whole[rows] = part
            return int(rows.stop - rows.start)

        with progress("Encoding", count) as advance:
            run_all(project, blocks, advance)
        return Encoded(*wholes)


def load(weights: Mapping[str, Any]) -> NgramModel:
    vocabulary, scale = Vocabulary.stored(weights), float(weights["scale"][0])
    return NgramModel(vocabulary, weights["coefficients"], weights["intercepts"], weights["topics"], scale)


def fit(examples: Examples, seed: int) -> Fitted:
    from xnlp_tui.models.ngram.svm import fit_classifier
    from xnlp_tui.models.ngram.topics import fit_topics
    from xnlp_tui.search.threads import slices

    labels, classes = examples.labels, len(examples.labels.classes)
    targets = labels.matrix(labels.classes) if isinstance(labels, LabelSets) else labels.codes
    vocabulary, matrix = counted_ngrams(examples.texts)
    topics = fit_topics(matrix, seed)
    model = NgramModel(vocabulary, *fit_classifier(matrix, targets, classes, seed), topics, scale=1.0)
    references = model._in_blocks(matrix.__getitem__, slices(len(matrix), _ROWS_AT_ONCE))
    centred = references.vectors[:, : -topics.shape[1]]
    scale = float(np.sqrt(np.einsum("ij,ij->i", centred, centred)).mean()) or 1.0
    centred /= np.float32(scale)
    return Fitted(replace(model, scale=scale), references, [])


def unit_length(vectors: Float32) -> Float32:
    """In place. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    lengths[lengths == 0] = 1
    vectors /= lengths[:, None]
    return vectors


def counted_ngrams(texts: Sequence[str]) -> tuple[Vocabulary, Sparse]:
    from xnlp_tui.models.ngram import features

    return features.counted_ngrams(texts)
