"""The frame that a screen works in. Any frame gives exact results; these choices make it a fast one."""

import math
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float32, Float64, Int64
from xnlp_kernels.search.metrics import COS, L2
from xnlp_kernels.search.tile import QUERY_LEVELS, RUN

REFERENCE_LEVELS = 127
MIXED = 64  # dimensions that a rotation mixes before they become bytes, so that no one value makes their step coarse
_SAMPLE = 95
# A bound of 1% of |q'| |r'| lets through candidates that cost as much as 10 more words in the tile.
_WORDS_FOR_A_BOUND = 1000


class Frame(NamedTuple):
    metric: int
    centre: Float64
    scale: float
    centre_norm: float  # scaled, and 0 under `l2`, where no term multiplies by the centre
    floats: Int64  # the dimensions that stay float32, in order
    words: int  # of a packed vector
    rho: float
    tau: float

    @property
    def in_bytes(self) -> bool:
        return len(self.floats) < self.words

    @property
    def runs(self) -> int:
        return math.ceil((self.words - len(self.floats)) / RUN)


def fit_frame(metric: int, vectors: Float32, in_bytes: bool) -> Frame:
    """Medians keep outliers from spoiling it."""
    sample, depth = vectors[:: math.ceil(len(vectors) / _SAMPLE)].astype(np.float64), vectors.shape[1]
    if metric == COS:
        sample = _unit(sample)
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    sample -= centre
    scale = 2.0 ** -math.frexp(np.sort(np.abs(sample).max(axis=1))[len(sample) // 2])[1]
    centre_norm = 0.0 if metric == L2 else scale * math.sqrt(np.square(centre).sum())
    floats, rho = _split(_unit(sample)) if in_bytes else (np.arange(depth), 1.0)
    words = len(floats) + math.ceil((depth - len(floats)) / 4)
    return Frame(metric, centre, scale, centre_norm, floats, words, rho, 1 / 16 if 0 < len(floats) < depth else 1.0)


def _unit(rows: Float64) -> Float64:
    norms = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return np.asarray(rows / np.where(norms > 0, norms, 1))


def _split(sample: Float64) -> tuple[Int64, float]:
    """A few dominant dimensions would make the step coarse for all. Returns those best kept out of it, and rho."""
    depth, squares = sample.shape[1], np.square(sample[::2])
    rising = np.argsort(np.square(sample[1::2]).sum(axis=0), kind="stable")  # by other rows than those that judge it
    # Column n - 1 describes a typical vector's bytes, were they its n smallest dimensions.
    tops = np.sqrt(np.maximum.accumulate(squares[:, rising], axis=1).mean(axis=0))
    norms = np.sqrt(squares.mean(axis=0)[rising].cumsum())
    counts = np.arange(1, depth + 1)
    rotated = tops / math.sqrt(MIXED) + 2.5 * norms / np.sqrt(counts)
    tops = np.where(counts < MIXED, tops, np.minimum(tops, rotated))
    errors = tops * np.sqrt(counts / 12)  # in levels: rounding leaves step / sqrt(12) in each dimension
    bounds = errors * norms * (1 / REFERENCE_LEVELS + 1 / QUERY_LEVELS)
    reached = np.minimum(1, 3 * norms**2)  # the share of tiles that get as far as their bytes
    best = int(np.argmin(depth - counts + reached * np.ceil(counts / 4) + _WORDS_FOR_A_BOUND * bounds))
    share = errors[best] / norms[best] if norms[best] else 1.0
    return np.sort(rising[best + 1 :]), float(share / math.sqrt(REFERENCE_LEVELS * QUERY_LEVELS))
