import numpy as np
import pytest
import torch
from torch.nn import functional

from xnlp_tui.models.neural.cnn import TextCnn
from xnlp_tui.models.neural.cnn_objective import CnnObjective
from xnlp_tui.models.neural.ragged import Ragged
from xnlp_tui.models.neural.training import Numbered
from xnlp_tui.models.neural.triplet import TripletSampler, triplet_loss


def network(classes=3):
    torch.manual_seed(0)
    table = torch.randn(40, 7)
    table[0] = 0
    return TextCnn(table, classes)


def one_by_one(cnn, texts):
    """`Conv1d` on each text alone, so that there is no padding but what a text shorter than a filter needs."""

    def pooled(ids, layer):
        words = cnn.embedding.weight[ids].T
        return layer(functional.pad(words, (0, max(0, layer.kernel_size[0] - len(ids))))).max(dim=1).values

    return torch.stack(
        [torch.cat([pooled(texts.text(row), layer) for layer in cnn.convolutions]) for row in range(len(texts))]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pool", [TextCnn.pool_sparsely, TextCnn.pool_densely])
@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-4)])
def test_pooling_equals_conv1d_in_values_and_gradients(seed, pool, kind, tolerance):
    random, cnn = np.random.default_rng(seed), network().to(kind)
    texts = Ragged.of(random.integers(1, 40, length) for length in (0, 1, 2, 3, 4, 5, 6, 61))
    weights = torch.from_numpy(random.normal(size=(8, 300))).to(kind)
    parameters = [cnn.embedding.weight, *cnn.convolutions.parameters()]
    results = [
        (out, *(each.to_dense() for each in torch.autograd.grad((out * weights).sum(), parameters)))
        for out in (pool(cnn, texts), one_by_one(cnn, texts))
    ]
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("l2", (5 - 4 + 1 + 0) / 2), ("cos", (1 - 0.4 + 0.005 + 0) / 2), ("dot", (0 + 9 + 0.01 + 0) / 2)],
)
def test_the_triplet_loss_by_hand(metric, expected):
    """The first triplet is wrong; the second is right by more than any margin."""
    anchors, positives, negatives = torch.tensor([[[3.0, 0], [1, 0]], [[0, 4], [1, 0]], [[3, 4], [-2, 0]]])
    assert triplet_loss(anchors, positives, negatives, metric).item() == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["l2", "cos", "dot"])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_identical_vectors_have_finite_gradients(metric, value):
    vectors = torch.full((3, 2, 4), value, requires_grad=True)
    assert torch.autograd.grad(triplet_loss(*vectors, metric), vectors)[0].isfinite().all()


def test_triplets_cover_every_positive_and_negative_and_nothing_else():
    classes = np.array([2, 0, 1, 0, 2, 2])
    anchors, positives, negatives = TripletSampler(classes).draw(np.tile(np.arange(6), 200), np.random.default_rng(0))
    pairs = [(a, b) for a in range(6) for b in range(6) if a != b and a != 2]
    assert set(zip(anchors, positives, strict=True)) == {(a, b) for a, b in pairs if classes[a] == classes[b]}
    assert set(zip(anchors, negatives, strict=True)) == {(a, b) for a, b in pairs if classes[a] != classes[b]}


def test_a_batch_with_no_triplet_has_zero_loss():
    objective = CnnObjective(network(0), Numbered(Ragged.of([[2], [3]]), np.arange(2)), "cos")
    assert objective.backward(np.arange(2), np.random.default_rng(0)) == 0
    objective.optimiser.step()
    torch.testing.assert_close(objective.network.state_dict(), network(0).state_dict(), atol=0, rtol=0)
