"""A pretrained model as a view. An encoder gets a linear head; a fine-tuned classifier keeps its own."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Float32, Float64
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.events import notice, progress
from xnlp_tui.core.labels import as_spelt_in
from xnlp_tui.models.pretrained.embedding_cache import Memory
from xnlp_tui.models.pretrained.source import Source, find_source
from xnlp_tui.models.protocol import Encoded, Examples, Fitted, Weights

_READ = 20_000  # characters: more than any encoder's tokens span, and few enough to tokenise at once
_BATCH_CHARACTERS, _LARGEST_BATCH = 6_000, 128
_FEWEST_KEPT = 16  # texts; fewer are quicker to encode again than to write
_INVERSE_PENALTY = 20.0


class PretrainedModel:
    def __init__(self, source: Source, own_labels: int, device: str, cache: bool) -> None:
        self._source, self._own_labels, self._device = source, own_labels, device
        self._memory = Memory(source.revision if source.is_folder else " ".join(source)) if cache else None
        self.head: Float64 | None = None  # (dimensions + 1, classes), with the intercepts last

    def encode(self, texts: Sequence[str]) -> Encoded:
        return self.classified(self.outputs(texts))

    def classified(self, outputs: Float32) -> Encoded:
        if self.head is None:
            return Encoded(outputs[:, : -self._own_labels].copy(), outputs[:, -self._own_labels :].copy())
        return Encoded(outputs, (outputs @ self.head[:-1] + self.head[-1]).astype(np.float32))

    def outputs(self, texts: Sequence[str]) -> Float32:
        openings = [text[:_READ].encode(errors="replace").decode() for text in texts]  # tokenizers refuse surrogates
        distinct = list(dict.fromkeys(openings))
        known = self._memory.recall(distinct) if self._memory else {}
        waiting = sorted((text for text in distinct if text not in known), key=len)
        is_worth_keeping = len(waiting) >= _FEWEST_KEPT
        with progress("Encoding", len(waiting)) as advance:
            while waiting:
                size = min(_LARGEST_BATCH, max(8, _BATCH_CHARACTERS // (1 + len(waiting[-1]))))
                batch, waiting[-size:] = waiting[-size:], []
                outputs = self._network(batch)
                known.update(zip(batch, outputs, strict=True))
                if self._memory and is_worth_keeping:
                    self._memory.keep(batch, outputs)
                advance(len(batch))
        return np.stack([known[text] for text in openings])

    def weights(self) -> Weights:
        head = {"own_labels": np.array([self._own_labels])} if self.head is None else {"head": self.head}
        return {"source": list(self._source), **head}

    @cached_property
    def _network(self) -> Callable[[list[str]], Float32]:
        with progress("Loading the model"):
            from xnlp_tui.models.pretrained.networks import load_network

            return load_network(self._source, bool(self._own_labels), self._device)


def fit(name: str, examples: Examples, device: str) -> Fitted:
    source = find_source(name)
    own = source.own_labels()
    classes = own and _as_classes(own, examples.labels.names, name)
    model = PretrainedModel(source, len(own or ()), device, cache=True)
    outputs = model.outputs(examples.texts)
    if own is None:
        model.head = _fit_head(outputs, examples)
    return Fitted(model, model.classified(outputs), [], classes, is_supervised=own is not None)


def load(weights: dict[str, Any], device: str, cache: bool) -> PretrainedModel:
    model = PretrainedModel(Source(*weights["source"]), int(weights.get("own_labels", [0])[0]), device, cache)
    model.head = weights.get("head")
    return model


def _as_classes(own: list[str], classes: Sequence[str], name: str) -> list[str]:
    """The head's labels as the user's file writes them: by name in any letter case, or else by their numbers."""
    numbers = [str(number) for number in range(len(own))]
    if set(spelt := as_spelt_in(own, classes)) & set(classes):
        return spelt
    if set(classes) <= set(numbers):
        notice(f"reading the classes {listing(numbers)} as the model's labels {listing(own)}")
        return numbers
    raise XnlpError(
        f"the classifier {name} has the labels {listing(own)}, but the file has {listing(classes)}; "
        "label the rows with its names or their numbers from 0, or choose an encoder"
    )


def _fit_head(vectors: Float32, examples: Examples) -> Float64:
    """Vectors are centred and brought to unit length on average, so that one penalty suits every encoder."""
    from sklearn.linear_model import LogisticRegression

    centre = vectors.mean(axis=0)
    scale = float(np.linalg.norm(vectors - centre, axis=1).mean()) or 1.0
    with progress("Fitting the head"), warnings.catch_warnings(action="ignore"):
        fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=200).fit(
            (vectors - centre) / scale, examples.labels.codes
        )
    weights = fitted.coef_.T.astype(np.float64) / scale
    head = np.vstack([weights, fitted.intercept_ - centre @ weights])
    return np.asarray(head * [-0.5, 0.5] if head.shape[1] == 1 else head)  # two classes share one logit
