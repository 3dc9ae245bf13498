"""Loads a pretrained encoder or classifier, checks that it is whole, and runs it on batches of texts."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from xnlp_kernels.arrays import Float32, Int64
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.tokens import Span
from xnlp_tui.models.pretrained.source import Source, refusing
from xnlp_tui.models.torch_use import in_batches

_TOKENS_AT_ONCE = {"cpu": 1 << 11, "cuda": 1 << 15}  # on a CPU, few enough that a layer's output stays in the cache
_MOST_PADDING = 64  # tokens in a batch; about the cost of starting another
_CHARACTERS_PER_TOKEN = 4

# A tokenizer's settings, a classifier's hook and torch's flags are all shared, so one batch is read at a time.
_LOCK = threading.Lock()
os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


@dataclass(frozen=True)
class Network:
    forward: Callable[[list[str]], Float32]
    tokenizer: Any  # None unless it is of transformers' kind
    most_tokens: int
    may_pad: bool
    device: str

    def read(self, texts: list[str]) -> Iterator[tuple[Int64, Float32]]:
        """Batches of places among the texts, each with its outputs."""

        def read_batch(rows: Int64) -> Float32:
            # oneDNN keeps a kernel for each shape of batch. That is no faster, and fragments the heap by gigabytes.
            with _LOCK, torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
                return self.forward([texts[row] for row in rows])

        return in_batches(self._batches(self.lengths(texts)), read_batch)

    def outputs(self, texts: list[str]) -> Float32:
        rows, outputs = map(np.concatenate, zip(*self.read(texts), strict=True))
        return np.asarray(outputs[np.argsort(rows)])

    def lengths(self, texts: list[str]) -> Int64:
        """In tokens."""
        if self.tokenizer is None:
            return np.array([1 + len(text) // _CHARACTERS_PER_TOKEN for text in texts])
        lengths, most = np.full(len(texts), self.most_tokens), self.most_tokens
        # Where padding is harmless, a text with more words than can be read need not be tokenised to be measured.
        rows = [row for row, text in enumerate(texts) if not self.may_pad or len(text.split(None, most)) <= most]
        for start in range(0, len(rows), 256):
            some = rows[start : start + 256]
            lengths[some] = [max(1, len(ids)) for ids in self._tokens([texts[row] for row in some])["input_ids"]]
        return lengths

    def reach(self, text: str) -> tuple[Span, list[Span]]:
        """The part of a text that is read, and its unknown tokens."""
        if self.tokenizer is None or not self.tokenizer.is_fast:
            return (0, len(text)), []
        tokens = self._tokens(text, return_offsets_mapping=True)
        read = [
            (token, span) for token, span in zip(tokens["input_ids"], tokens["offset_mapping"], strict=True) if span[1]
        ]
        unknown = [span for token, span in read if token == self.tokenizer.unk_token_id]
        is_cut = len(tokens["input_ids"]) == self.most_tokens and read
        return (read[0][1][0], read[-1][1][1]) if is_cut else (0, len(text)), unknown

    def _tokens(self, texts: str | list[str], **settings: bool) -> Any:
        with _LOCK:
            return self.tokenizer(texts, truncation=True, max_length=self.most_tokens, **settings)

    def _batches(self, lengths: Int64) -> list[Int64]:
        """Longest first, so that later batches fit into the memory that earlier ones freed."""
        kind = torch.device(self.device).type
        most_padding = self.may_pad * (_MOST_PADDING if kind == "cpu" else _TOKENS_AT_ONCE[kind])
        order, batches = np.argsort(-lengths, kind="stable"), []
        while len(order):
            fitting = lengths[order[: max(1, _TOKENS_AT_ONCE[kind] // lengths[order[0]])]]
            size = np.count_nonzero(np.cumsum(fitting[0] - fitting) <= most_padding)
            batches.append(order[:size])
            order = order[size:]
        return batches


def load_encoder(source: Source, device: str) -> Network:
    name, loading = _prepared(source)
    with refusing(source.name):
        model = SentenceTransformer(name, device=device, model_kwargs=_precision(device), **loading)

        def forward(texts: list[str]) -> Float32:
            return np.asarray(model.encode(texts, batch_size=len(texts), show_progress_bar=False), np.float32)

        if isinstance(tokenizer := getattr(model, "tokenizer", None), transformers.PreTrainedTokenizerBase):
            most = min(tokenizer.model_max_length, 1 << 20)  # with no limit, it is 1e30
            network = Network(forward, tokenizer, most, tokenizer.padding_side == "right", device)
        else:
            network = Network(forward, None, 0, True, device)
        return _checked(network, model, source.name)


def load_classifier(source: Source, most_tokens: int, device: str) -> Network:
    """Each output is the input of the head's last layer, which is the text's vector, and then the logits.

    Only texts of equal length share a batch. Without padding, every architecture answers as it does for one text.
    """
    name, loading = _prepared(source)
    with refusing(source.name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **loading)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, **_precision(device), **loading)
        model, config = model.to(device).eval(), model.config.get_text_config()
        if getattr(config, "pad_token_id", None) is None:
            config.pad_token_id = -1  # a decoder refuses a batch without one, even a batch that has no padding
        limits = most_tokens, tokenizer.model_max_length, getattr(config, "max_position_embeddings", most_tokens)
        most = min(limit for limit in limits if limit > 0)  # XLNet has -1 for none
        layers = [each for each in model.modules() if getattr(each, "out_features", None) == model.config.num_labels]
        seen: list[torch.Tensor] = []
        layers[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))

        @torch.inference_mode()
        def forward(texts: list[str]) -> Float32:
            tokens = tokenizer(texts, truncation=True, max_length=most)
            if not all(tokens["input_ids"]):  # a decoder adds no token of its own to an empty text
                tokens = tokenizer([text if ids else "." for text, ids in zip(texts, tokens["input_ids"], strict=True)])
            logits = model(**{key: torch.tensor(value, device=device) for key, value in tokens.items()}).logits
            if (vectors := seen.pop()).ndim == 3:  # a decoder scores every token, and goes by the last
                vectors = vectors[:, -1]
            return np.asarray(torch.cat([vectors, logits], dim=1).float().cpu().numpy())

        return _checked(Network(forward, tokenizer, most, False, device), model, source.name)


def _prepared(source: Source) -> tuple[str, dict[str, Any]]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    return source.loading()


def _precision(device: str) -> dict[str, Any]:
    """Most CPUs emulate 16-bit floats, several times more slowly."""
    return {"dtype": torch.float32} if device == "cpu" else {}


def _checked(network: Network, model: torch.nn.Module, name: str) -> Network:
    """For what a checkpoint lacks, transformers makes up random weights or an empty vocabulary."""
    way_out = "save the whole model and its tokenizer with `save_pretrained`"
    if (tokenizer := network.tokenizer) is not None and len(tokenizer) - len(tokenizer.get_added_vocab()) < 3:
        files = listing(list(tokenizer.vocab_files_names.values()))
        raise XnlpError(f"the model {name} lacks its tokenizer's vocabulary ({files}); {way_out}")
    parts = (part for part in model.modules() if isinstance(part, transformers.PreTrainedModel))
    missing: dict[torch.Tensor, str] = {}
    for key, weights in (each for part in parts for each in part.named_parameters()):
        if not getattr(weights, "_is_hf_initialized", False):  # set on whatever is read from the checkpoint
            missing.setdefault(weights, key)
    for weights in missing:
        weights.data.fill_(torch.nan)  # so that the output shows whether any is used: an encoder's pooler seldom is
    if not np.isfinite(network.outputs(["a text"])).all():
        fault = f"lacks the weights {listing(list(missing.values()), 3)}" if missing else "gives NaN for a plain text"
        raise XnlpError(f"the model {name} {fault}; {way_out}")
    return network
