"""The TextCNN of the first paper (Kim 2014): word vectors, filters of three widths, and max-pooling."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xnlp_kernels.arrays import Int64
from xnlp_kernels.convolution import FILTERS, pool_windows, spread_gradient
from xnlp_tui.models.neural.network import Network, Output
from xnlp_tui.models.neural.ragged import Ragged

WIDTHS, DROPOUT = (3, 4, 5), 0.3


class TextCnn(Network):
    most_tokens, tokens_at_once = 1000, 1 << 16

    def __init__(self, word_vectors: Tensor, classes: int) -> None:
        """With no classes there is no classifier, as under the triplet loss."""
        super().__init__(word_vectors)
        self.embedding.sparse = True
        self.convolutions = nn.ModuleList(nn.Conv1d(word_vectors.shape[1], FILTERS, width) for width in WIDTHS)
        self.dropout = nn.Dropout(DROPOUT)  # before the classifier only: its noise would swamp a triplet's margin
        self.classifier = nn.Linear(len(WIDTHS) * FILTERS, classes) if classes else None

    def forward(self, texts: Ragged) -> Output:
        pooled = self.pool_sparsely(texts) if self.device.type == "cpu" else self.pool_densely(texts)
        vectors = pooled.relu()  # (texts, 300)
        return Output(vectors, None if self.classifier is None else self.classifier(self.dropout(vectors)))

    def pool_sparsely(self, texts: Ragged) -> Tensor:
        distinct, tokens = np.unique(texts.ids, return_inverse=True)
        words = self.embedding(torch.from_numpy(distinct))  # (distinct, dimensions)
        pooled = [
            _convolve_and_pool(words, layer.weight.permute(2, 0, 1).contiguous(), tokens, texts.offsets) + layer.bias
            for layer in self._layers()
        ]
        return torch.cat(pooled, dim=1)

    def pool_densely(self, texts: Ragged) -> Tensor:
        """The same result from whole convolutions, which a GPU does faster."""
        return self.pool_words(self.padded_words(texts), texts.lengths)

    def padded_words(self, texts: Ragged) -> Tensor:
        """(texts, dimensions, T)"""
        words: Tensor = self.embedding(texts.padded(self.device, least=max(WIDTHS)))
        return words.transpose(1, 2)

    def pool_words(self, words: Tensor, sizes: Int64) -> Tensor:
        lengths, pooled = torch.from_numpy(sizes).to(self.device), []
        for width, layer in zip(WIDTHS, self._layers(), strict=True):
            windows = layer(words)  # (texts, filters, T - width + 1)
            past_end = torch.arange(windows.shape[2], device=self.device) > (lengths[:, None] - width).clamp(min=0)
            pooled.append(windows.masked_fill(past_end[:, None], -torch.inf).max(dim=2).values)
        return torch.cat(pooled, dim=1)

    def _layers(self) -> list[Any]:
        return list(self.convolutions)


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, words: Tensor, filters: Tensor, tokens: Int64, offsets: Int64) -> Tensor:
        # By torch: NumPy's threads would spin against torch's, and more than double an epoch's time.
        projected = (words @ filters.flatten(0, 1).T).numpy().reshape(-1, *filters.shape[:2])
        pooled = np.empty((len(offsets) - 1, filters.shape[1]), projected.dtype)
        winners = np.empty(pooled.shape, np.int32)
        pool_windows(projected, tokens, offsets, pooled, winners)
        ctx.save_for_backward(words, filters)
        ctx.windows = winners, tokens, offsets
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        words, filters = (tensor.detach().numpy() for tensor in ctx.saved_tensors)
        word_gradient, filter_gradient = np.zeros_like(words), np.zeros_like(filters)
        winners, tokens, offsets = ctx.windows
        spread_gradient(
            gradient.contiguous().numpy(), winners, tokens, offsets, words, filters, word_gradient, filter_gradient
        )
        return torch.from_numpy(word_gradient), torch.from_numpy(filter_gradient), None, None


_convolve_and_pool: Callable[[Tensor, Tensor, Int64, Int64], Tensor] = _ConvolveAndPool.apply
