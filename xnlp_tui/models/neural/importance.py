"""Which tokens an attention BiLSTM attends to, and which its prediction depends on."""

import torch
from torch import Tensor
from torch.nn import functional

from xnlp_tui.models.neural.lstm import AttentionLstm, attend
from xnlp_tui.models.neural.ragged import PADDING, Ragged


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
