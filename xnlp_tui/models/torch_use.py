"""What every model that runs on torch needs: batches that fit the GPU's memory, and safety across a fork."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.errors import XnlpError

Result = TypeVar("Result")

GPU_IS_FULL = "the GPU is out of memory; stop the other programs that use it, or use --device cpu"

# OpenMP's threads do not survive a fork, and a child that gave them work would wait for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def in_batches(batches: Sequence[Int64], read: Callable[[Int64], Result]) -> Iterator[tuple[Int64, Result]]:
    """Each batch of rows with its result. One that does not fit in the GPU's memory is read in halves."""
    waiting = list(reversed(batches))
    while waiting:
        rows = waiting.pop()
        try:
            result = read(rows)
        except torch.OutOfMemoryError:
            if len(rows) == 1:
                raise XnlpError(GPU_IS_FULL) from None
            waiting += rows[len(rows) // 2 :], rows[: len(rows) // 2]
        else:
            yield rows, result
