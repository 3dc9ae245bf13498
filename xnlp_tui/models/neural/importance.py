"""Which tokens a network's prediction depends on, and which an attention BiLSTM attends to."""

import torch
from torch import Tensor
from torch.nn import functional

from xnlp_tui.models.neural.cnn import TextCnn
from xnlp_tui.models.neural.lstm import AttentionLstm, attend
from xnlp_tui.models.neural.ragged import PADDING, Ragged
from xnlp_tui.models.protocol import Contrast


def contributions(network: TextCnn, text: Ragged, contrast: Contrast) -> Tensor:
    """(T,): gradient times input. Given the windows that win, the margin is linear: it is their sum plus the biases."""
    if contrast.predicted is not None and network.classifier is not None:
        rows = network.classifier.weight
        direction = rows[contrast.predicted] - (0 if contrast.rival is None else rows[contrast.rival])
    elif contrast.direction is not None:
        direction = torch.tensor(contrast.direction).to(network.embedding.weight)
    else:
        return torch.zeros(len(text.ids), dtype=torch.float64)
    with torch.enable_grad():
        words = network.padded_words(text).detach().requires_grad_()
        (gradient,) = torch.autograd.grad(network.pool_words(words, text.lengths).relu()[0] @ direction, words)
    return (gradient * words.detach())[0].sum(dim=0).cpu()


def weigh_tokens(network: AttentionLstm, texts: Ragged) -> Tensor:
    """(texts, 3, T): attention, then importance with attention held constant, then with it free."""
    ids = texts.padded(network.device)
    real = ids != PADDING
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):  # cuDNN has no gradients in eval mode
        words = network.eval().embedding(ids).detach().requires_grad_()
        states = network.states(words, real)
        attention = attend(network.scores(states), real)
        importances = [
            _importance(network.logits(states, weights), words) for weights in (attention.detach(), attention)
        ]
    return torch.stack([attention.detach().double(), *importances], dim=1).cpu()


def _importance(logits: Tensor, words: Tensor) -> Tensor:
    first, second = logits.topk(2).values.unbind(dim=1)
    (gradient,) = torch.autograd.grad((first - second).sum(), words, retain_graph=True)
    return functional.normalize((gradient * words.detach()).sum(dim=2).abs().double(), p=1, eps=1e-300)
