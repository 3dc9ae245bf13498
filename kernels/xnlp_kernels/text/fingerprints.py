"""A term is known by 64 bits: a polynomial hash of its UTF-8 bytes, with its kind in the lowest bit.

This module needs no Numba, so that one text can be explained without it.
"""

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Int64

Bytes = NDArray[np.uint8]
Fingerprints = NDArray[np.uint64]

WORDS, CHARACTERS = 0, 1  # the kinds
SHORTEST, LONGEST = 2, 5  # characters in an n-gram
MULTIPLIER = np.uint64(0xD1342543DE82EF95)  # stored runs depend on it


def fingerprints_of(utf8: Bytes, offsets: Int64, kind: int) -> Fingerprints:
    """Of terms that lie end to end. The hash is the sum of (byte + 1) * MULTIPLIER ** (bytes from there to the end)."""
    lengths = np.diff(offsets)
    powers = np.cumprod(np.full(lengths.max(initial=0), MULTIPLIER))
    products = powers[np.repeat(offsets[1:] - 1, lengths) - np.arange(len(utf8))] * (utf8 + np.uint64(1))
    sums = np.zeros(len(utf8) + 1, np.uint64)
    np.cumsum(products, out=sums[1:])
    return np.diff(sums[offsets]) & ~np.uint64(1) | np.uint64(kind)
