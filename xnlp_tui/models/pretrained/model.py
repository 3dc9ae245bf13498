"""A pretrained model as a view. An encoder gets a linear head; a fine-tuned classifier keeps its own."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from xnlp_kernels.arrays import Float32, Float64
from xnlp_tui.core.events import progress
from xnlp_tui.models.pretrained.embedding_cache import EmbeddingCache
from xnlp_tui.models.pretrained.occlusion import weigh_words
from xnlp_tui.models.pretrained.own_head import own_head, unused_head
from xnlp_tui.models.pretrained.source import Source, find_source
from xnlp_tui.models.protocol import Contrast, Encoded, Examples, Fitted, Weights, Words

if TYPE_CHECKING:
    from xnlp_tui.models.pretrained.network import Network

_MOST_CHARACTERS = 20_000  # more than most networks' tokens span, and few enough to tokenise at once
_MOST_TOKENS, _FORMAT_1_MOST_TOKENS = 8_192, 512  # of a classifier, where it has no lower limit of its own
_TEXTS_AT_ONCE = 4_096
_SURROGATE = re.compile("[\ud800-\udfff]")


class PretrainedModel:
    def __init__(self, source: Source, own_labels: int, most_tokens: int, device: str, cache: bool) -> None:
        self._source, self._own_labels, self._most_tokens, self._device = source, own_labels, most_tokens, device
        key = source.revision if source.is_folder else " ".join(source)
        self._cache = EmbeddingCache(f"{key} {most_tokens}" if own_labels else key) if cache else None
        self._network = None if cache else self._load()  # the cache may make it needless
        self.head: Float64 | None = None  # an encoder's

    def encode(self, texts: Sequence[str]) -> Encoded:
        return self.classified(self.outputs(texts))

    def words(self, text: str, contrast: Contrast) -> Words:
        def margins(outputs: Float32) -> Float64:
            return contrast.margins(self.classified(outputs))

        return weigh_words(_readable(text), self.network(), margins)

    def weights(self) -> Weights:
        if self.head is not None:
            return {"source": list(self._source), "head": self.head}
        counts = {"own_labels": np.array([self._own_labels]), "most_tokens": np.array([self._most_tokens])}
        return {"source": list(self._source), **counts}

    def classified(self, outputs: Float32) -> Encoded:
        if self.head is None:
            return Encoded(outputs[:, : -self._own_labels].copy(), outputs[:, -self._own_labels :].copy())
        logits = np.empty((len(outputs), self.head.shape[1]), np.float32)
        for start in range(0, len(outputs), _TEXTS_AT_ONCE):
            some = slice(start, start + _TEXTS_AT_ONCE)
            logits[some] = outputs[some] @ self.head[:-1] + self.head[-1]
        return Encoded(outputs, logits)

    def outputs(self, texts: Sequence[str]) -> Float32:
        outputs = np.empty((0, 0), np.float32)
        with progress("Encoding", len(texts)) as advance:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                part = self._outputs_of_some(list(map(_readable, texts[start : start + _TEXTS_AT_ONCE])), advance)
                outputs = outputs if start else np.empty((len(texts), part.shape[1]), np.float32)
                outputs[start : start + len(part)] = part
        return outputs

    def network(self) -> "Network":
        self._network = self._network or self._load()
        return self._network

    def _outputs_of_some(self, texts: list[str], advance: Callable[[int], None]) -> Float32:
        distinct = list(dict.fromkeys(texts))
        known = self._cache.find(distinct) if self._cache else {}
        waiting = [text for text in distinct if text not in known]
        advance(len(texts) - len(waiting))
        with self._cache.adding() if self._cache else nullcontext(lambda *_: None) as add:
            for rows, outputs in self.network().read(waiting) if waiting else ():
                batch = [waiting[row] for row in rows]
                known.update(zip(batch, outputs, strict=True))
                add(batch, outputs)
                advance(len(batch))
        return np.stack([known[text] for text in texts])

    def _load(self) -> "Network":
        with progress("Loading the model"):
            from xnlp_tui.models.pretrained.network import load_classifier, load_encoder

            if self._own_labels:
                return load_classifier(self._source, self._most_tokens, self._device)
            return load_encoder(self._source, self._device)


def fit(name: str, examples: Examples, device: str) -> Fitted:
    from xnlp_tui.models.pretrained.linear_head import fit_head

    source = find_source(name)
    own = own_head(source, name, examples.labels)
    model = PretrainedModel(source, len(own.classes) if own else 0, _MOST_TOKENS, device, cache=True)
    outputs = model.outputs(examples.texts)
    if own:
        return Fitted(model, model.classified(outputs), [], own.classes, is_supervised=True, notes=own.notes)
    with progress("Fitting the head"):
        model.head = fit_head(outputs, examples.labels)
    reason = unused_head(source)
    notes = [f"the head of {name} is not used, since {reason}; a new one is fitted on its vectors"] if reason else []
    return Fitted(model, model.classified(outputs), [], is_supervised=reason is not None, notes=notes)


def load(weights: dict[str, Any], device: str, cache: bool) -> PretrainedModel:
    (own_labels,), (most_tokens,) = weights.get("own_labels", [0]), weights.get("most_tokens", [_FORMAT_1_MOST_TOKENS])
    model = PretrainedModel(Source(*weights["source"]), int(own_labels), int(most_tokens), device, cache)
    model.head = None if own_labels else np.array(weights["head"])
    return model


def _readable(text: str) -> str:
    """Its opening, without the lone surrogates that tokenizers refuse. Every character keeps its place."""
    return _SURROGATE.sub("?", text[:_MOST_CHARACTERS])
