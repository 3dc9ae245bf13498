"""How unevenly the references share the queries (Sato et al., eq. 8)."""

import math

import numpy as np

from xnlp_kernels.arrays import Int64, frozen
from xnlp_kernels.jit import kernel


def k_occurrence(neighbours: Int64, references: int) -> Int64:
    """N_k: for each reference, the number of queries that have it among their neighbours."""
    counts = np.zeros(references, np.int64)
    _count(frozen(neighbours.ravel()), counts)
    return counts


@kernel
def _count(rows: Int64, counts: Int64) -> None:
    for row in rows:
        counts[row] += 1


def skewness(counts: Int64, references: int) -> float:
    """The population skewness of `counts` padded with zeros to `references` values. NaN where they are all equal."""
    return _skewness(frozen(counts), references)


@kernel
def _skewness(counts: Int64, references: int) -> float:
    total = 0
    for count in counts:
        total += count
    mean, zeros = total / references, references - len(counts)
    second, third = zeros * mean**2, -zeros * mean**3
    for count in counts:
        second += (count - mean) ** 2
        third += (count - mean) ** 3
    return third / references / math.pow(second / references, 1.5) if second > 0 else math.nan
