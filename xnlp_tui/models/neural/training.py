"""The training loop. Each epoch is seeded on its own, so a resumed training ends exactly as an unbroken one."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import Epoch, emit, notice, progress
from xnlp_tui.models.neural.checkpoint import Checkpoint
from xnlp_tui.models.neural.network import Network
from xnlp_tui.models.neural.ragged import Ragged, training_batches
from xnlp_tui.models.options import Options
from xnlp_tui.models.protocol import best_epoch
from xnlp_tui.models.torch_use import GPU_IS_FULL

BATCH = 32


class Numbered(NamedTuple):
    texts: Ragged
    classes: Int64


class Objective(Protocol):
    train: Numbered

    @property
    def network(self) -> Network: ...

    @property
    def optimiser(self) -> torch.optim.Optimizer: ...

    @property
    def patience(self) -> int | None:
        """Training stops after this many epochs without a better dev score."""

    def start_epoch(self) -> None: ...

    def backward(self, rows: Int64, random: np.random.Generator) -> float:
        """Leave the gradient of these rows' loss on the parameters, and return that loss."""

    def score(self, dev: Numbered) -> float:
        """Higher is better."""


def train(objective: Objective, dev: Numbered, options: Options, checkpoint: Path) -> list[Epoch]:
    """Leaves the network with the weights of its best epoch."""
    network, epochs = objective.network, options.epochs or 1
    curve, best_weights = _resume(objective, checkpoint, epochs)
    rows = len(objective.train.texts)
    with (
        _explaining_a_stop(checkpoint),
        progress(f"Training {options.model}", (epochs - len(curve)) * rows) as advance,
    ):
        while len(curve) < epochs and len(curve) - best_epoch(curve) != objective.patience:
            number, started = len(curve) + 1, time.perf_counter()
            loss = run_epoch(objective, np.random.default_rng([options.seed, number]), advance)
            if not math.isfinite(loss):
                raise XnlpError(_diverged(number, best_epoch(curve)))
            score = objective.score(dev) if len(dev.texts) else None
            curve.append(Epoch(options.model, number, loss, score, time.perf_counter() - started))
            if best_epoch(curve) == number:
                best_weights = copy.deepcopy(network.state_dict())
            Checkpoint(curve, network.state_dict(), objective.optimiser.state_dict(), best_weights).save(checkpoint)
            emit(curve[-1])
    network.load_state_dict(best_weights)
    return curve


def run_epoch(objective: Objective, random: np.random.Generator, advance: Callable[[int], None]) -> float:
    """The mean loss, or NaN as soon as training breaks down."""
    objective.start_epoch()
    network, total = objective.network.train(), 0.0
    with seeded(random, network.device):
        for rows in training_batches(objective.train.texts.lengths, BATCH, random):
            objective.optimiser.zero_grad()
            total += objective.backward(rows, random) * len(rows)
            if not math.isfinite(total):
                return math.nan
            objective.optimiser.step()
            advance(len(rows))
    finite = all(weights.isfinite().all() for weights in network.parameters())
    return total / len(objective.train.texts) if finite else math.nan


@contextmanager
def seeded(random: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Seeds torch for the block, and gives the caller's state back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(random.integers(2**63))
        yield


@contextmanager
def _explaining_a_stop(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if checkpoint.exists():
            notice("the finished epochs are kept; repeat the command to resume")
        raise
    except torch.OutOfMemoryError:  # smaller batches would train another model
        raise XnlpError(GPU_IS_FULL) from None


def _resume(objective: Objective, path: Path, epochs: int) -> tuple[list[Epoch], dict[str, torch.Tensor]]:
    saved = Checkpoint.load(path)
    if saved is None or best_epoch(saved.curve) > epochs:
        return [], {}
    objective.network.load_state_dict(saved.weights)
    objective.optimiser.load_state_dict(saved.optimiser)
    curve = saved.curve[:epochs]
    notice(f"resuming after epoch {len(curve)}")
    for epoch in curve:
        emit(epoch)
    return curve, saved.best_weights


def _diverged(number: int, best: int) -> str:
    way_out = f"epoch {best} is kept: repeat the command with --epochs {best} to finish with it"
    return f"the loss turned NaN in epoch {number}; {way_out if best else 'check the word vectors, or lower --epsilon'}"
