"""A run of made-up vectors, and a user's classifier whose probabilities are the true ones."""

from pathlib import Path

import numpy as np
import pytest

import xnlp_tui
from samples import blobs, write_npz

CLASSES = np.array(["c0", "c1", "c2"])


@pytest.fixture
def run():
    def rows(name, count, seed):
        return write_npz(Path(name), *blobs(count, seed=seed, spread=1.7))

    files = rows("train.npz", 300, 0), rows("test.npz", 1500, 2)
    return xnlp_tui.import_vectors(*files, dev=rows("dev.npz", 300, 1), output="run.h5", metric="l2").path


@pytest.fixture
def yours():
    """Records, as a log has them. Its channel `phone` is harder than the others, and `fax` is rare."""

    def records(count, seed=0, sharpness=6.0):
        random, vectors = np.random.default_rng(seed), blobs(count, seed=100 + seed, spread=1.7)[0]
        channels = random.choice(["mail", "chat", "phone", "fax"], count, p=[0.4, 0.3, 0.28, 0.02])
        odds = np.exp(random.normal(size=(count, 3)) * np.where(channels == "phone", 0.6, 1)[:, None] * sharpness)
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        labels = CLASSES[(probabilities.cumsum(axis=1) < random.random((count, 1))).sum(axis=1)]
        return [
            {"vector": vector.tolist(), "label": label, "predicted": CLASSES[stated.argmax()], "channel": channel}
            | {f"prob_{name}": value for name, value in zip(CLASSES, stated.tolist(), strict=True)}
            for vector, label, stated, channel in zip(vectors, labels, probabilities, channels, strict=True)
        ]

    return records
