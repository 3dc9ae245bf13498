"""The state of a training after an epoch."""

from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

import torch

from xnlp_store.atomic import replacing
from xnlp_tui.core.events import Epoch, notice


class Checkpoint(NamedTuple):
    curve: list[Epoch]
    weights: dict[str, torch.Tensor]
    optimiser: dict[str, Any]
    best_weights: dict[str, torch.Tensor]

    def save(self, path: Path) -> None:
        with replacing(path) as temporary, temporary.open("wb") as file:
            torch.save([[astuple(epoch) for epoch in self.curve], *self[1:]], file)

    @staticmethod
    def load(path: Path) -> "Checkpoint | None":
        if not path.exists():
            return None
        try:
            curve, *states = torch.load(path, map_location="cpu", weights_only=True)
            return Checkpoint([Epoch(*epoch) for epoch in curve], *states)
        except Exception:  # torch has no one error for a damaged file
            notice(f"the checkpoint {path} cannot be read, so training starts again")
            return None
