import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import naive
from xnlp_tui.models.neural.importance import weigh_tokens
from xnlp_tui.models.neural.lstm import AttentionLstm
from xnlp_tui.models.neural.lstm_objective import LstmObjective, nearest_words
from xnlp_tui.models.neural.perturbations import along, towards_scores, towards_words
from xnlp_tui.models.neural.ragged import Ragged
from xnlp_tui.models.neural.training import Numbered
from xnlp_tui.models.options import ADVERSARIES

TEXTS, CLASSES = Ragged.of([[5, 9, 2, 17, 5], [7], [3, 1, 4], [8, 6]]), np.array([0, 1, 2, 0])
REAL = torch.tensor([[True, True, False], [True, True, True]])


@pytest.fixture
def network():
    torch.manual_seed(0)
    return AttentionLstm(torch.randn(20, 6), 3).double()


def plain_logits(network, words, shift=0, frozen=False):
    """One text, unpadded, through torch's own bidirectional LSTM. Also its attention scores."""
    weights = dict(network.rightward.named_parameters())
    weights |= {f"{name}_reverse": value for name, value in network.leftward.named_parameters()}
    with torch.random.fork_rng():
        states = torch.func.functional_call(nn.LSTM(6, 128, bidirectional=True).double(), weights, words)[0]
    first, _, last = network.attention
    scores = torch.tanh(states @ first.weight.T + first.bias) @ last.weight[0]
    attention = (scores + shift).softmax(0)
    return network.classifier((attention.detach() if frozen else attention) @ states), scores


def explicit_iadvt(gradient, scores, epsilon):
    """Eq. 11-13, with the T x T directions written out."""
    directions = torch.sign(scores[None, :] - scores[:, None])
    beta = gradient[:, None] * directions
    return (epsilon * beta / beta.norm() * directions).sum(dim=1) if beta.any() else 0 * gradient


def test_padding_reaches_no_state_in_either_direction(network):
    expected = [plain_logits(network, network.embedding.weight[TEXTS.text(row)])[0] for row in range(4)]
    torch.testing.assert_close(network(TEXTS).logits, torch.stack(expected))


def test_along_by_hand():
    gradient = torch.tensor([[3e-30, -4e-30, 99], [0, 0, 0]])
    torch.testing.assert_close(along(gradient, REAL, 10), torch.tensor([[6.0, -8, 0], [0, 0, 0]]))
    words = along(torch.ones(2, 3, 2), REAL, 2)
    torch.testing.assert_close(words[0], torch.tensor([[1.0, 1], [1, 1], [0, 0]]))
    assert words[1].norm().item() == pytest.approx(2)


def test_word_iadvt_by_hand():
    """Directions (1, 0) and (0.6, 0.8); G = (3, -4); alpha = (0.6, -0.8) epsilon."""
    words, neighbours = torch.ones(1, 2, 2), torch.tensor([[3.0, 1], [4, 5]]).expand(1, 2, 2, 2)
    moved = towards_words(torch.tensor([[[3, -7.25], [9, 9]]]), words, neighbours, torch.tensor([[True, False]]), 10)
    torch.testing.assert_close(moved, torch.tensor([[[6 - 4.8, -6.4], [0, 0]]]))


@pytest.mark.parametrize("seed", range(8))
def test_attention_iadvt_equals_its_t_by_t_form(seed):
    torch.manual_seed(seed)
    lengths = torch.tensor([1, 2, 5, 9])
    scores = torch.randn(4, 9).double().round(decimals=9 * (seed % 2))  # with ties, and without
    gradient = torch.randn(4, 9).double()
    moved = towards_scores(gradient, scores, torch.arange(9) < lengths[:, None], 0.7)
    for row, length in enumerate(lengths):
        torch.testing.assert_close(
            moved[row, :length], explicit_iadvt(gradient[row, :length], scores[row, :length], 0.7)
        )
        assert not moved[row, length:].any()
        if seed % 2:
            assert moved[row].norm().item() == pytest.approx(0.7 * (length.item() - 1) ** 0.5)


def test_the_nearest_words_are_never_the_word_or_a_special_token(network):
    table = network.embedding.weight.detach()
    distances = naive.distances(table, table, "cos")
    distances[:, :2] = distances[np.diag_indices(20)] = np.inf
    np.testing.assert_array_equal(nearest_words(table), np.argsort(distances, kind="stable")[:, :10])


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_the_gradient_is_that_of_clean_plus_perturbed_and_no_more(network, adversary):
    """Text by text, with the perturbation a constant. A probing pass that left a trace would add to the gradient."""
    epsilon, table, total = 0.5, network.embedding.weight, 0
    torch.manual_seed(1)
    noise, class_weights = torch.randn(4, 5, dtype=torch.float64), [1 / 2, 1, 1]
    for row, label in enumerate(CLASSES):
        ids = TEXTS.text(row)
        words = table[ids]
        logits, scores = plain_logits(network, words)
        clean = functional.cross_entropy(logits, torch.tensor(label))
        to_words, to_scores = torch.autograd.grad(clean, (words, scores), retain_graph=True)
        directions = functional.normalize(table[nearest_words(table.detach())[ids]] - words[:, None], dim=2).detach()
        mix = torch.einsum("tkd,td->tk", directions, to_words)
        unit = to_scores / to_scores.norm() if len(ids) > 1 else 0
        word_shift = {
            "word-advt": epsilon * to_words / to_words.norm(),
            "word-iadvt": torch.einsum("tk,tkd->td", epsilon * mix / mix.norm(), directions),
        }.get(adversary, 0)
        score_shift = {
            "attention-advt": epsilon * unit,
            "attention-descent": -epsilon * unit,
            "attention-iadvt": explicit_iadvt(to_scores, scores.detach(), epsilon),
            "attention-random": epsilon * noise[row, : len(ids)] / noise[row, : len(ids)].norm(),
        }.get(adversary, 0)
        perturbed = functional.cross_entropy(
            plain_logits(network, words + word_shift, score_shift)[0], torch.tensor(label)
        )
        if len(ids) > 1 and adversary not in ("none", "attention-random"):
            assert (perturbed < clean) == (adversary == "attention-descent")
        total = total + class_weights[label] / 3 * (clean + perturbed * (adversary != "none"))
    expected = torch.autograd.grad(total, list(network.parameters()))

    objective = LstmObjective(network, Numbered(TEXTS, CLASSES), adversary, epsilon)
    objective.start_epoch()
    torch.manual_seed(1)
    assert objective.backward(np.arange(4), np.random.default_rng(0)) == pytest.approx(total.item())
    torch.testing.assert_close([weights.grad for weights in network.parameters()], list(expected))


def test_importance_with_attention_constant_and_free(network):
    weighed = weigh_tokens(network, TEXTS)
    for row in range(4):
        words = network.embedding.weight[TEXTS.text(row)]
        for place, frozen in (1, True), (2, False):
            logits, scores = plain_logits(network, words, frozen=frozen)
            (gradient,) = torch.autograd.grad(logits.sort().values[-2:].diff(), words)
            importance = (gradient * words).sum(dim=1).abs()
            torch.testing.assert_close(weighed[row, place, : len(words)], importance / importance.sum())
        torch.testing.assert_close(weighed[row, 0, : len(words)], scores.softmax(0))
        assert not weighed[row, :, len(words) :].any()
