"""How the TextCNN learns: cross-entropy or the triplet loss, judged by the vote of dev rows' neighbours."""

import numpy as np
import torch
from torch.nn import functional

from xnlp_kernels.arrays import Int64
from xnlp_kernels.search.trust import vote
from xnlp_tui.models.neural.cnn import TextCnn
from xnlp_tui.models.neural.training import Numbered
from xnlp_tui.models.neural.triplet import TripletSampler, triplet_loss
from xnlp_tui.search.index import Index
from xnlp_tui.search.vectors import Vectors

_VOTERS = 10


class CnnObjective:
    def __init__(self, network: TextCnn, train: Numbered, metric: str) -> None:
        self.network, self.train, self._metric = network, train, metric
        self.optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
        self.patience = 8 if network.classifier is None else 5  # the triplet loss gains slowly, for many epochs
        self._sampler = TripletSampler(train.classes)
        self._table_gradient = torch.zeros_like(network.embedding.weight)

    def start_epoch(self) -> None:
        pass

    def backward(self, rows: Int64, random: np.random.Generator) -> float:
        if self.network.classifier is not None:
            classes = torch.from_numpy(self.train.classes[rows]).to(self.network.device)
            loss = functional.cross_entropy(self.network(self.train.texts[rows]).logits, classes)
        elif len(members := np.concatenate(self._sampler.draw(rows, random))):
            anchors, positives, negatives = self.network(self.train.texts[members]).vectors.chunk(3)
            loss = triplet_loss(anchors, positives, negatives, self._metric)
        else:
            return 0.0
        # The batch's few words are added into one buffer. A new table each step would cost more than the step.
        self.network.embedding.weight.grad = self._table_gradient.zero_()
        torch.autograd.backward(loss)
        return loss.item()

    def score(self, dev: Numbered) -> float:
        references, queries = (
            Vectors.checked(self.network.read(rows.texts).vectors, "the network's output") for rows in (self.train, dev)
        )
        classes = self.train.classes
        nearest = Index(references, classes, self._metric).search(queries, min(_VOTERS, len(references)))
        return float(np.mean(vote(classes[nearest.rows], classes.max() + 1) == dev.classes))
