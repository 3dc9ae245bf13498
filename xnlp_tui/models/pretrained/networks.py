"""Runs a pretrained network on one batch of texts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from xnlp_kernels.arrays import Float32
from xnlp_tui.models.pretrained.source import Source, refusing

_MOST_TOKENS = 512

Network = Callable[[list[str]], Float32]


def load_network(source: Source, is_classifier: bool, device: str) -> Network:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with refusing(source.name):
        network = (_classifier if is_classifier else _encoder)(source, device)

    def read(texts: list[str]) -> Float32:
        # oneDNN keeps a kernel for each shape of batch. That is no faster, and fragments the heap by gigabytes.
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
            return network(texts)

    return read


def _encoder(source: Source, device: str) -> Network:
    model = SentenceTransformer(source.name, device=device, **source.loading())
    return lambda texts: np.asarray(model.encode(texts, batch_size=len(texts), show_progress_bar=False), np.float32)


def _classifier(source: Source, device: str) -> Network:
    """Each row is the input of the head's last layer, which is the text's vector, and then the logits."""
    loading = source.loading()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source.name, **loading)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source.name, **loading).to(device).eval()
    most = min(_MOST_TOKENS, tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", _MOST_TOKENS))
    layers = [each for each in model.modules() if getattr(each, "out_features", None) == model.config.num_labels]
    seen: dict[str, Any] = {}
    layers[-1].register_forward_pre_hook(lambda _, inputs: seen.update(vectors=inputs[0]))

    @torch.inference_mode()
    def read(texts: list[str]) -> Float32:
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=most, return_tensors="pt").to(device)
        logits, vectors = model(**tokens).logits, seen["vectors"]
        if vectors.ndim == 3:  # a decoder scores every token, and goes by the last real one
            vectors = vectors[range(len(texts)), tokens["attention_mask"].cumsum(dim=1).argmax(dim=1)]
        return np.asarray(torch.cat([vectors, logits], dim=1).float().cpu().numpy())

    return read
