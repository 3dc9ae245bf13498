"""A guess at each query's class, its *home*. A scan that starts there has low ceilings early, and admits little.

No result depends on the guess.
"""

import numpy as np

from xnlp_kernels.arrays import Float32, Int64
from xnlp_kernels.jit import reordering_kernel

_SAMPLE = 24  # references for each class's mean


def class_means(vectors: Float32, classes: Int64) -> tuple[Int64, Float32]:
    """Of the classes that have references."""
    present = np.flatnonzero(np.bincount(classes))
    means = [vectors[np.flatnonzero(classes == label)[:_SAMPLE]].mean(axis=0, dtype=np.float64) for label in present]
    return present, np.array(means, np.float32)


@reordering_kernel
def nearest_means(queries: Float32, means: Float32, out: Int64) -> None:
    for query in range(len(queries)):
        best, least = 0, np.float32(np.inf)
        for mean in range(len(means)):
            squared = np.float32(0)
            for i in range(means.shape[1]):
                squared += (queries[query, i] - means[mean, i]) * (queries[query, i] - means[mean, i])
            best, least = (mean, squared) if squared < least else (best, least)
        out[query] = best
