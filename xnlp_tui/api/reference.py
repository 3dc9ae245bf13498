"""The Python API over plain arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xnlp_kernels.arrays import Float64, Int64
from xnlp_kernels.hubness import k_occurrence, skewness
from xnlp_tui.core.classes import check_classes
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.events import notice
from xnlp_tui.core.frames import as_array, frame
from xnlp_tui.core.labels import Labels, label_text, united
from xnlp_tui.prediction.neighbours import ClassSpace
from xnlp_tui.prediction.settings import DEFAULT_K
from xnlp_tui.search.checks import check_widths
from xnlp_tui.search.hardware import Hardware
from xnlp_tui.search.vectors import Vectors


@dataclass(frozen=True, eq=False)
class Scores:
    """A value, or a list from near to far, for each query. References are given by their row in `vectors`."""

    predicted: NDArray[Any]
    trust: Float64
    neighbours: Int64
    distances: Float64
    rivals: Int64  # the nearest reference of any other class than the predicted one, or -1
    rival_distances: Float64
    references: int

    @cached_property
    def k_occurrence(self) -> Int64:
        """N_k: for each reference, the number of queries that have it as a neighbour."""
        return k_occurrence(self.neighbours, self.references)

    @cached_property
    def hubness(self) -> float:
        """The skewness of `k_occurrence`; NaN where that is the same for every reference."""
        return skewness(self.k_occurrence, self.references)

    def to_frame(self, library: str = "pandas") -> Any:
        """A row for each query, as a data frame of pandas or polars."""
        return frame({each.name: getattr(self, each.name).tolist() for each in fields(self)[:-1]}, library)


class Reference:
    """Labelled vectors to score queries against. Float32 input is used in place, so do not change it afterwards."""

    def __init__(
        self,
        vectors: ArrayLike,
        labels: ArrayLike,
        metric: str = "cos",
        *,
        device: str = "cpu",
        scheduler: str | None = None,
    ) -> None:
        (hardware := Hardware(device, scheduler)).check()
        references = Vectors.checked(vectors, "vectors")
        self._given_labels, self._labels = _column(labels, "labels", len(references), "vectors")
        for text in check_classes(self._labels, "labels"):
            notice(text)
        self._space = ClassSpace(references, self._labels.codes, metric, hardware)

    def score(self, queries: ArrayLike | None = None, k: int = DEFAULT_K, predicted: ArrayLike | None = None) -> Scores:
        """Trust in `predicted`, or else in the vote of the k nearest. Without queries, the references leave-one-out."""
        references = self._space.references
        vectors = references if queries is None else Vectors.checked(queries, "queries")
        check_widths("queries", vectors.width, "vectors", references.width)
        given, codes = None, None
        if predicted is not None:
            given, labels = _column(predicted, "predicted", len(vectors), "vectors" if queries is None else "queries")
            codes = labels.among(united(self._labels.names, labels.names)).codes
        found = self._space.search(vectors, k, codes, np.arange(len(vectors)) if queries is None else None)
        for text in found.notes:
            notice(text)
        nearby = found.nearby(found.vote() if codes is None else codes)
        return Scores(
            self._given_labels[nearby.allies] if given is None else given,
            nearby.trust,
            nearby.neighbours,
            nearby.distances,
            nearby.rivals,
            nearby.rival_distances,
            len(references),
        )


def _column(given: ArrayLike, name: str, count: int, counted: str) -> tuple[NDArray[Any], Labels]:
    """The labels in their own type, and coded by how they are written."""
    try:
        array = np.array(as_array(given))
        if array.dtype.kind == "U" and not isinstance(given, np.ndarray) and np.any(array == "nan"):
            array = np.array(given, object)  # NumPy would turn a NaN among strings into a label
    except ValueError:
        raise XnlpError(
            f"{name} must hold one label a row; for multi-label data, use `import_vectors` and `Predictor`"
        ) from None
    if array.shape not in ((count,), (count, 1)):
        raise XnlpError(f"{counted} has {count:,} rows but {name} has the shape {array.shape}; give one label a row")
    array = array.reshape(count)
    if array.dtype.hasobject:
        labels = Labels.of(map(label_text, array))
    elif array.dtype.kind == "U":  # sorting strings is slow
        labels = Labels.of(array.tolist())
    else:
        distinct, places = np.unique(array, return_inverse=True)
        labels = Labels.of(map(label_text, distinct.tolist()))[places]
    if not labels.present.all():
        raise XnlpError(f"{name} is empty in row {listing(np.flatnonzero(~labels.present).tolist())}; drop such rows")
    return array, labels
