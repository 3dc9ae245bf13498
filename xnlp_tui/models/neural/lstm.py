"""The attention BiLSTM of the second paper, after Jain and Wallace 2019."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from xnlp_tui.models.neural.network import Network, Output
from xnlp_tui.models.neural.ragged import PADDING, Ragged

HIDDEN = 128


class AttentionLstm(Network):
    most_tokens, tokens_at_once = 500, 1 << 12

    def __init__(self, word_vectors: Tensor, classes: int) -> None:
        super().__init__(word_vectors)
        # A packed bidirectional LSTM is several times slower on a CPU, and a padded one reads the padding first.
        self.rightward = nn.LSTM(word_vectors.shape[1], HIDDEN, batch_first=True)
        self.leftward = nn.LSTM(word_vectors.shape[1], HIDDEN, batch_first=True)
        self.attention = nn.Sequential(nn.Linear(2 * HIDDEN, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1, bias=False))
        self.classifier = nn.Linear(2 * HIDDEN, classes)

    def forward(self, texts: Ragged) -> Output:
        ids = texts.padded(self.device)
        real = ids != PADDING
        states = self.states(self.embedding(ids), real)
        vectors = weighted_sum(states, attend(self.scores(states), real))
        return Output(vectors, self.classifier(vectors))

    def states(self, words: Tensor, real: Tensor) -> Tensor:
        """(texts, T, dimensions) to (texts, T, 256). In both directions the padding comes after the real tokens."""
        places = torch.arange(real.numel(), device=real.device).view(real.shape)
        mirror = torch.where(real, 2 * places[:, :1] + real.sum(dim=1, keepdim=True) - 1 - places, places).flatten()
        leftward = _mirrored(self.leftward(_mirrored(words, mirror))[0], mirror)
        return torch.cat([self.rightward(words)[0], leftward], dim=2)

    def scores(self, states: Tensor) -> Tensor:
        """a_t = v . tanh(U h_t + b), as (texts, T)."""
        scores: Tensor = self.attention(states).squeeze(2)
        return scores

    def logits(self, states: Tensor, attention: Tensor) -> Tensor:
        logits: Tensor = self.classifier(weighted_sum(states, attention))
        return logits


def attend(scores: Tensor, real: Tensor) -> Tensor:
    return scores.masked_fill(~real, -torch.inf).softmax(dim=1)


def weighted_sum(states: Tensor, attention: Tensor) -> Tensor:
    return torch.bmm(attention[:, None], states).squeeze(1)


class _Mirror(torch.autograd.Function):
    """Reverses each text's real tokens. That is its own inverse, so the gradient needs no slow scatter."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, mirror: Tensor) -> Tensor:
        ctx.save_for_backward(mirror)
        return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.flatten(0, 1).index_select(0, ctx.saved_tensors[0]).view(gradient.shape), None


_mirrored: Callable[[Tensor, Tensor], Tensor] = _Mirror.apply
