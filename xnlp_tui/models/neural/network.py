"""What the two networks have in common."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from xnlp_tui.models.neural.ragged import PADDING, Ragged, reading_batches
from xnlp_tui.models.protocol import Encoded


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
        batches, outputs = reading_batches(texts.lengths, self.tokens_at_once), []
        for rows in batches:
            outputs.append(self.forward(texts[rows]))
            advance(len(rows))
        order = np.argsort(np.concatenate(batches))
        vectors = torch.cat([output.vectors for output in outputs]).float().cpu().numpy()[order]
        logits = [output.logits for output in outputs if output.logits is not None]
        return Encoded(vectors, torch.cat(logits).float().cpu().numpy()[order] if logits else None)
