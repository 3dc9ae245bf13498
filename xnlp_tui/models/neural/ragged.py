"""Texts as token ids, end to end, and the batches that they are read in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from xnlp_kernels.arrays import Int64

PADDING, UNKNOWN = 0, 1
FIRST_WORD = 2  # the special tokens have no spelling, so no word in a text can be taken for one


@dataclass(frozen=True)
class Ragged:
    ids: Int64
    offsets: Int64  # (texts + 1,)

    @staticmethod
    def of(texts: Iterable[Sequence[int] | Int64]) -> "Ragged":
        """An empty text becomes one unknown token: attention over nothing would be NaN."""
        parts = [np.asarray(ids if len(ids) else [UNKNOWN], np.int64) for ids in texts]
        return Ragged(np.concatenate([np.empty(0, np.int64), *parts]), np.cumsum([0, *map(len, parts)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Int64) -> "Ragged":
        return Ragged.of(map(self.text, rows))

    def text(self, row: int) -> Int64:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Int64:
        return np.diff(self.offsets)

    def padded(self, device: torch.device, least: int = 1) -> torch.Tensor:
        """(texts, longest), with the padding on the right."""
        ids = np.full((len(self), max(least, self.lengths.max())), PADDING)
        ids[np.arange(ids.shape[1]) < self.lengths[:, None]] = self.ids
        return torch.from_numpy(ids).to(device)


def training_batches(lengths: Int64, size: int, random: np.random.Generator) -> list[Int64]:
    """Rows of about equal length go together, so that little is padding. Noise makes each epoch's batches new."""
    order = np.argsort(lengths * random.uniform(0.95, 1.05, len(lengths)))
    return [order[start : start + size] for start in random.permutation(np.arange(0, len(order), size))]


def reading_batches(lengths: Int64, tokens: int) -> list[Int64]:
    """Rows by falling length, as many at a time as pad to about this many tokens."""
    order, start, batches = np.argsort(-lengths, kind="stable"), 0, []
    while start < len(order):
        batches.append(order[start : start + max(1, tokens // lengths[order[start]])])
        start += len(batches[-1])
    return batches
