"""What the two networks have in common."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from xnlp_tui.models.neural.ragged import PADDING, Ragged, reading_batches
from xnlp_tui.models.protocol import Encoded
from xnlp_tui.models.torch_use import in_batches


class Output(NamedTuple):
    vectors: Tensor
    logits: Tensor | None


class Network(nn.Module):
    most_tokens: ClassVar[int]  # the rest of a text is not read
    tokens_at_once: ClassVar[int]  # when reading without training

    def __init__(self, word_vectors: Tensor) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(word_vectors, freeze=False, padding_idx=PADDING)

    def forward(self, texts: Ragged) -> Output:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return torch.device(self.embedding.weight.device)

    @torch.no_grad()
    def read(self, texts: Ragged, advance: Callable[[int], None] = lambda _: None) -> Encoded:
        """Every text's output, without dropout."""
        self.eval()
        places, vectors, logits = [], [], []
        for rows, output in in_batches(
            reading_batches(texts.lengths, self.tokens_at_once), lambda rows: self(texts[rows])
        ):
            places.append(rows)
            vectors.append(output.vectors.float().cpu())
            if output.logits is not None:
                logits.append(output.logits.float().cpu())
            advance(len(rows))
        order = np.argsort(np.concatenate(places))
        return Encoded(torch.cat(vectors).numpy()[order], torch.cat(logits).numpy()[order] if logits else None)
