"""Our whole scoring against the bare exact searches of faiss, scikit-learn and torch.

    python benchmarks/search.py train.npz test.npz

Our time includes checking and packing the vectors, the vote and trust. A peer's is its search alone, on vectors already
prepared for it, at the fastest of several settings.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import faiss
import numpy as np
import sklearn
import torch
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from measure import command_line, interleaved, machine, seconds
from xnlp_kernels.arrays import Float32, Int64
from xnlp_kernels.metrics import METRICS
from xnlp_kernels.tile import SHAPE
from xnlp_tui import Reference

K = 10

Search = Callable[[], Int64]


def by_faiss(queries: Float32, references: Float32, metric: str, blocks: tuple[int, int]) -> Int64:
    faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = blocks
    return faiss.knn(queries, references, K, faiss.METRIC_L2 if metric == "l2" else faiss.METRIC_INNER_PRODUCT)[1]


def by_sklearn(queries: Float32, references: Float32, chunk: int) -> Int64:
    with sklearn.config_context(assume_finite=True, pairwise_dist_chunk_size=chunk):
        index = NearestNeighbors(n_neighbors=K, algorithm="brute", metric="sqeuclidean").fit(references)
        return index.kneighbors(queries, return_distance=False)


def by_torch(queries: Float32, references: Float32, metric: str, block: int) -> Int64:
    columns = torch.from_numpy(references).T
    bias = -columns.square().sum(dim=0) / 2 if metric == "l2" else None
    room, found = torch.empty(block, len(references)), []
    for rows in torch.from_numpy(queries).split(block):
        out = room[: len(rows)]
        products = torch.mm(rows, columns, out=out) if bias is None else torch.addmm(bias, rows, columns, out=out)
        found.append(products.topk(K).indices)
    return torch.cat(found).numpy()


def peers(queries: Float32, references: Float32, metric: str) -> dict[str, list[Search]]:
    if metric == "cos":
        queries, references = normalize(queries), normalize(references)
    euclidean = queries, references
    if metric == "dot":  # scikit-learn has no inner product, but one more dimension turns it into a distance
        squares = np.square(references).sum(axis=1, keepdims=True)
        euclidean = np.pad(queries, ((0, 0), (0, 1))), np.hstack([references, np.sqrt(squares.max() - squares)])
    return {
        "faiss": [
            partial(by_faiss, queries, references, metric, sizes) for sizes in ((4096, 1024), (1024, 4096), (512, 1024))
        ],
        "scikit-learn": [partial(by_sklearn, *euclidean, chunk) for chunk in (256, 512)],
        "torch": [partial(by_torch, queries, references, metric, block) for block in (256, 512, 1024)],
    }


def compare(queries: Float32, references: Float32, labels: Int64, metric: str, rounds: int) -> dict[str, float]:
    def ours() -> Int64:
        return Reference(references, labels, metric).score(queries, K).neighbours

    contenders = {name: min(settings, key=seconds) for name, settings in peers(queries, references, metric).items()}
    exact = ours()
    for name, search in contenders.items():
        shared = (search()[:, :, None] == exact[:, None]).any(axis=2).mean()
        assert shared > 0.98, f"{name} finds other neighbours; only ties and float32 rounding should differ"
    return interleaved({"xnlp": ours, **contenders}, rounds)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("references", help="an .npz with `vectors` and `labels`")
    parser.add_argument("queries", help="an .npz with `vectors`")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    train, test = np.load(arguments.references), np.load(arguments.queries)
    references, queries = train["vectors"].astype(np.float32), test["vectors"].astype(np.float32)
    print(f"{len(queries):,} queries, {len(references):,} references, {queries.shape[1]} dimensions, k = {K}")
    print(f"{machine()}, tile {SHAPE.name}")
    print(", ".join(f"{name} {version(name)}" for name in ("faiss-cpu", "scikit-learn", "torch")))
    print("\n| Metric | xnlp | faiss | scikit-learn | torch | Against the fastest |\n" + "| --- " * 6 + "|")
    for metric in METRICS:
        ours, *theirs = compare(queries, references, train["labels"], metric, arguments.rounds).values()
        print(
            f"| `{metric}` |",
            *(f"{each:.3f} s |" for each in (ours, *theirs)),
            f"{min(theirs) / ours:.1f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
