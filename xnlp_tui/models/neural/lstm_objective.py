"""How the attention BiLSTM learns: the clean loss plus the loss under an adversary's perturbation (eq. 5)."""

from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional

from xnlp_kernels.arrays import Int64
from xnlp_kernels.search.nearest import NONE
from xnlp_tui.models.neural.lstm import AttentionLstm, attend
from xnlp_tui.models.neural.perturbations import along, towards_scores, towards_words
from xnlp_tui.models.neural.ragged import FIRST_WORD, PADDING
from xnlp_tui.models.neural.training import Numbered
from xnlp_tui.search.index import Index
from xnlp_tui.search.vectors import Vectors

_NEAREST_WORDS = 10


class LstmObjective:
    patience = None

    def __init__(self, network: AttentionLstm, train: Numbered, adversary: str, epsilon: float) -> None:
        self.network, self.train, self._adversary, self._epsilon = network, train, adversary, epsilon
        decayed = [value for name, value in network.named_parameters() if not name.startswith("attention.")]
        groups: list[dict[str, Any]] = [
            {"params": decayed, "weight_decay": 1e-5},
            {"params": list(network.attention.parameters())},
        ]
        self.optimiser = torch.optim.Adam(groups, lr=1e-3, amsgrad=True, fused=True)
        self._class_weights = torch.from_numpy(1 / np.bincount(train.classes)).to(network.embedding.weight)
        self._nearest_words = torch.empty(0)

    def start_epoch(self) -> None:
        if self._adversary == "word-iadvt":
            table = self.network.embedding.weight
            self._nearest_words = torch.from_numpy(nearest_words(table.detach())).to(table.device)

    def backward(self, rows: Int64, random: np.random.Generator) -> float:
        network = self.network
        ids = self.train.texts[rows].padded(network.device)
        classes, real = torch.from_numpy(self.train.classes[rows]).to(network.device), ids != PADDING

        def loss_of(states: Tensor, scores: Tensor) -> Tensor:
            return functional.cross_entropy(network.logits(states, attend(scores, real)), classes, self._class_weights)

        words = network.embedding(ids)  # (texts, T, dimensions)
        words.retain_grad()
        states = network.states(words, real)  # (texts, T, 256)
        scores = network.scores(states)  # (texts, T)
        loss = loss_of(states, scores)
        if self._adversary.startswith("attention"):
            (gradient,) = torch.autograd.grad(loss, scores, retain_graph=True)
            loss = loss + loss_of(states, scores + self._perturb_scores(gradient, scores.detach(), real))
        torch.autograd.backward(loss)
        if not self._adversary.startswith("word"):
            return loss.item()
        # The clean loss's own backward pass has left dloss/dw on the words, so no probing pass is needed.
        states = network.states(network.embedding(ids) + self._perturb_words(words.grad, ids, real), real)
        perturbed = loss_of(states, network.scores(states))
        torch.autograd.backward(perturbed)
        return loss.item() + perturbed.item()

    def score(self, dev: Numbered) -> float:
        """Macro-F1."""
        logits = self.network.read(dev.texts).logits
        assert logits is not None
        return float(f1_score(dev.classes, logits.argmax(axis=1), average="macro", zero_division=0))

    def _perturb_scores(self, gradient: Tensor, scores: Tensor, real: Tensor) -> Tensor:
        if self._adversary == "attention-iadvt":
            return towards_scores(gradient, scores, real, self._epsilon)
        if self._adversary == "attention-random":
            return along(torch.randn_like(scores), real, self._epsilon)
        return along(-gradient if self._adversary == "attention-descent" else gradient, real, self._epsilon)

    def _perturb_words(self, gradient: Tensor, ids: Tensor, real: Tensor) -> Tensor:
        if self._adversary == "word-advt":
            return along(gradient, real, self._epsilon)
        table = self.network.embedding.weight.detach()
        words, neighbours = (functional.embedding(some, table) for some in (ids, self._nearest_words[ids]))
        return towards_words(gradient, words, neighbours, real, self._epsilon)


def nearest_words(table: Tensor) -> Int64:
    """For each token, the words nearest to it by cosine: never itself, and never a special token."""
    tokens = Vectors.checked(table.cpu().numpy(), "the word vectors")
    words, ids = tokens[FIRST_WORD:], np.arange(len(tokens))
    if len(words) < 2:
        return ids[:, None]  # nowhere to go: the direction from a word to itself is zero
    index = Index(words, np.zeros(len(words), np.int64), "cos")
    k, left_out = min(_NEAREST_WORDS, len(words) - 1), np.maximum(ids - FIRST_WORD, NONE)
    return FIRST_WORD + index.search(tokens, k, leaders=1, left_out=left_out).rows
