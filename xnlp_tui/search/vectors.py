"""Vectors that the kernels can take: float32, finite, with their norms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xnlp_kernels.arrays import Float32, Float64, Int64, frozen
from xnlp_kernels.search.distance import squared_norms
from xnlp_kernels.search.metrics import METRICS
from xnlp_store.reader import Address
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.search.checks import as_float32, refuse_non_finite
from xnlp_tui.search.threads import run_all, slices

_VALUES_PER_TASK = 1 << 20


@dataclass(frozen=True)
class Vectors:
    values: Float32  # (count, width)
    squared_norms: Float64
    address: Address | None = None  # where another machine may find the values

    @staticmethod
    def checked(given: ArrayLike, name: str, address: Address | None = None) -> "Vectors":
        values = frozen(as_float32(given, name))
        squared = np.empty(len(values))
        tasks = slices(len(values), _VALUES_PER_TASK // values.shape[1])
        run_all(lambda rows: squared_norms(values[rows], squared[rows]), tasks)
        refuse_non_finite(np.isfinite(squared), name)
        return Vectors(values, frozen(squared), address)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Int64) -> "Vectors":
        return Vectors(self.values[rows], self.squared_norms[rows])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])


def metric_code(metric: str) -> int:
    if metric not in METRICS:
        raise XnlpError(f"there is no metric {metric!r}; choose from {listing(METRICS)}")
    return METRICS.index(metric)
