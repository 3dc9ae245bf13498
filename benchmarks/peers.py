"""The bare exact searches of faiss, scikit-learn (also Intel's) and torch, at several settings, on prepared vectors."""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
import sklearn
import sklearnex.neighbors
import torch
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from xnlp_kernels.arrays import Float32, Int64

Search = Callable[[slice], Int64]  # the neighbours of some of the queries


def by_faiss(queries: Float32, references: Float32, metric: str, k: int, blocks: tuple[int, int], some: slice) -> Int64:
    faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = blocks
    return faiss.knn(queries[some], references, k, faiss.METRIC_L2 if metric == "l2" else faiss.METRIC_INNER_PRODUCT)[1]


def by_sklearn(queries: Float32, references: Float32, k: int, chunk: int, some: slice) -> Int64:
    with sklearn.config_context(assume_finite=True, pairwise_dist_chunk_size=chunk):
        index = NearestNeighbors(n_neighbors=k, algorithm="brute", metric="sqeuclidean").fit(references)
        return index.kneighbors(queries[some], return_distance=False)


def by_intelex(queries: Float32, references: Float32, k: int, some: slice) -> Int64:
    with sklearn.config_context(assume_finite=True):
        index = sklearnex.neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute").fit(references)
        return index.kneighbors(queries[some], return_distance=False)


def by_torch(
    queries: Float32, references: Float32, bias: Float32 | None, k: int, blocks: tuple[int, int], some: slice
) -> Int64:
    asked, found = torch.from_numpy(queries[some]), []
    room = torch.empty(min(blocks[0], len(asked)) * min(blocks[1], len(references)))
    for rows in asked.split(blocks[0]):
        values, indices = [], []
        for start in range(0, len(references), blocks[1]):
            part = slice(start, start + blocks[1])
            columns = torch.from_numpy(references[part]).T
            out = room[: len(rows) * columns.shape[1]].view(len(rows), -1)
            if bias is None:
                torch.mm(rows, columns, out=out)
            else:
                torch.addmm(torch.from_numpy(bias[part]), rows, columns, out=out)
            best = out.topk(min(k, out.shape[1]))
            values.append(best.values)
            indices.append(best.indices + start)
        is_whole = len(values) == 1
        found.append(indices[0] if is_whole else torch.cat(indices, 1).gather(1, torch.cat(values, 1).topk(k).indices))
    return torch.cat(found).numpy()


def peers(queries: Float32, references: Float32, metric: str, k: int) -> dict[str, list[Search]]:
    if metric == "cos":
        queries, references = normalize(queries), normalize(references)
    euclidean, squares = (queries, references), np.einsum("ij,ij->i", references, references)
    if metric == "dot":  # scikit-learn has no inner product, but one more dimension turns it into a distance
        euclidean = np.pad(queries, ((0, 0), (0, 1))), np.c_[references, np.sqrt(squares.max() - squares)]
    bias = -squares / 2 if metric == "l2" else None
    return {
        "faiss": [
            partial(by_faiss, queries, references, metric, k, blocks)
            for blocks in ((4096, 1024), (1024, 4096), (512, 1024))
        ],
        "scikit-learn": [partial(by_sklearn, *euclidean, k, chunk) for chunk in (256, 512)],
        "intelex": [partial(by_intelex, *euclidean, k)],
        "torch": [
            partial(by_torch, queries, references, bias, k, blocks)
            for blocks in ((256, 32_768), (512, 16_384), (1024, 16_384))
        ],
    }
