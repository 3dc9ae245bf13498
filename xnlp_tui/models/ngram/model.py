"""The default model. It needs no download, no torch and no word boundaries.

A vector is a linear SVM's centred class scores, which put a text near its class, joined to an SVD of its TF-IDF, which
puts it near texts that read alike.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from xnlp_kernels.arrays import Float32, Int64
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import progress
from xnlp_tui.models.ngram.features import KINDS, Sparse, Terms, Tfidf
from xnlp_tui.models.protocol import Encoded, Examples, Fitted, Weights

_TOPICS, _TOPIC_WEIGHT = 128, 0.3
_PENALTY = 0.5
_TEXTS_AT_ONCE = 1_000


@dataclass(frozen=True)
class NgramModel:
    features: dict[str, Tfidf]
    coefficients: Float32  # (terms, classes)
    intercepts: Float32
    topics: Float32  # (terms, 128); each value fits float16, in which it is stored
    scale: float  # one for all rows: scaling each to unit length would erase its margin

    def encode(self, texts: Sequence[str]) -> Encoded:
        parts = []
        with progress("Encoding", len(texts)) as advance:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                some = texts[start : start + _TEXTS_AT_ONCE]
                parts.append(
                    self.project(sparse.hstack([self.features[kind].transform(some) for kind in KINDS], "csr"))
                )
                advance(len(some))
        return Encoded(*map(np.concatenate, zip(*(part[:2] for part in parts), strict=True)))

    def project(self, matrix: Sparse) -> Encoded:
        scores = matrix @ self.coefficients + self.intercepts
        topics = _TOPIC_WEIGHT * normalize(matrix @ self.topics)
        return Encoded(np.hstack([_centred(scores) / np.float32(self.scale), topics]), scores)

    def weights(self) -> Weights:
        return {
            **{kind: tfidf.terms.names for kind, tfidf in self.features.items()},
            **{f"{kind}_idf": tfidf.terms.idf for kind, tfidf in self.features.items()},
            "coefficients": self.coefficients,
            "intercepts": self.intercepts,
            "topics": self.topics.astype(np.float16),
            "scale": np.array([self.scale]),
        }


def load(weights: dict[str, Any]) -> NgramModel:
    features = {kind: Tfidf(kind, Terms(weights[kind], weights[f"{kind}_idf"])) for kind in KINDS}
    topics = weights["topics"].astype(np.float32)
    return NgramModel(features, weights["coefficients"], weights["intercepts"], topics, float(weights["scale"][0]))


def counted_ngrams(texts: Sequence[str]) -> tuple[dict[str, Tfidf], Sparse]:
    features, blocks = {}, []
    for kind in KINDS:
        with progress(f"Counting n-grams of {kind}"):
            features[kind], block = Tfidf.fit(kind, texts)
            blocks.append(block)
    matrix = sparse.hstack(blocks, "csr")
    if not matrix.nnz:
        raise XnlpError("every training text is empty; check --text-column")
    return features, matrix


@contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # on rows that repeat with different labels
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def fit(examples: Examples, seed: int) -> Fitted:
    features, matrix = counted_ngrams(examples.texts)
    with progress("Fitting the classifier and the topics"), quietly():
        steps = (
            joblib.delayed(fit_classifier)(matrix, examples.labels.codes, seed),
            joblib.delayed(fit_topics)(matrix, seed),
        )
        (coefficients, intercepts), topics = joblib.Parallel(2, backend="threading")(steps)
    model = NgramModel(features, coefficients, intercepts, topics, scale=1.0)
    model = replace(
        model, scale=float(np.linalg.norm(_centred(matrix @ coefficients + intercepts), axis=1).mean()) or 1
    )
    return Fitted(model, model.project(matrix), [])


def fit_classifier(matrix: Sparse, classes: Int64, seed: int) -> tuple[Float32, Float32]:
    machine = LinearSVC(C=_PENALTY, dual=True, tol=1e-2, random_state=seed).fit(matrix, classes)
    coefficients, intercepts = machine.coef_.T, machine.intercept_
    if len(intercepts) == 1:  # two classes share one margin
        coefficients, intercepts = coefficients * [-1, 1], intercepts * [-1, 1]
    return np.ascontiguousarray(coefficients, np.float32), intercepts.astype(np.float32)


def fit_topics(matrix: Sparse, seed: int) -> Float32:
    _, strengths, directions = randomized_svd(matrix, min(_TOPICS, *matrix.shape), n_iter=3, random_state=seed)
    real: NDArray[np.float32] = directions[strengths > 1e-4 * strengths[0]]  # past the rank, they are rounding noise
    return np.ascontiguousarray(real.T, np.float16).astype(np.float32)


def _centred(scores: Float32) -> Float32:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))
