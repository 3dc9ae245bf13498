"""Our whole scoring against the bare exact searches of faiss, scikit-learn, scikit-learn-intelex and torch.

    python benchmarks/search.py train.npz test.npz [--cases kinds hard large scaling] [--run RUN] [--tile avx2]

Our time includes checking and packing the vectors, the vote and trust. A peer's is its search alone, at the fastest of
several settings. Of faiss, scikit-learn and torch, one that took twice the best one's time in that trial is left out.
The others run once, and the fastest then takes turns with us and with Intel's scikit-learn-intelex. Every case but the
run's is made from the two files.

`--tile` holds us and the peers to an instruction set, and tells OpenBLAS to use all of it.
"""

import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

from measure import blended, command_line, interleaved, machine, seconds
from peak import products_a_second
from peers import Search, peers
from xnlp_kernels.arrays import Float32, Int64
from xnlp_kernels.search.tile import SHAPE
from xnlp_tui import Reference, open_run

_TRIED = slice(1024)  # the queries on which a peer's settings are tried
_SINGLES = 100
_CONTENDERS = "xnlp", "faiss", "scikit-learn", "torch", "intelex"
_AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2"
_AVX512 = f"{_AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"
_VARIABLES = (
    "NUMBA_CPU_NAME",
    "NUMBA_CPU_FEATURES",
    "OPENBLAS_CORETYPE",
    "MKL_ENABLE_INSTRUCTIONS",
    "ATEN_CPU_CAPABILITY",
    "FAISS_SIMD_LEVEL",
)
_TILES = {
    "avx2": ("haswell", _AVX2, "Haswell", "AVX2", "avx2", "AVX2"),
    "avx512": ("skylake-avx512", _AVX512, "SkylakeX", "AVX512", "avx512", "AVX512"),
    "avx512-vnni": ("cascadelake", f"{_AVX512},+avx512vnni", "SkylakeX", "AVX512_E1", "avx512", "AVX512"),
}


class Case(NamedTuple):
    references: Float32
    labels: Int64
    queries: Float32
    metric: str = "cos"
    k: int = 10
    has_one_answer: bool = True  # as opposed to ties, or differences that float32 cannot see

    def ours(self) -> Int64:
        return Reference(self.references, self.labels, self.metric).score(self.queries, self.k).neighbours


def large(real: Case) -> Iterator[tuple[str, Case]]:
    for count in 256_000, 1_000_000:
        yield f"{count:,} references", Case(*blended(real.references, real.labels, count), real.queries)


def kinds(real: Case, run: str | None) -> Iterator[tuple[str, Case]]:
    yield "`cos`", real
    if run:
        train, test = (open_run(run).split(name) for name in ("train", "test"))
        vectors = [np.array(split.views["ngram"].vectors) for split in (train, test)]
        yield "The default model's vectors", Case(vectors[0], train.rows.labels.codes, vectors[1])
    copies = np.random.default_rng(0).integers(len(real.labels) // 50, size=len(real.labels))
    yield (
        "Each reference 50 times",
        Case(real.references[copies], real.labels[copies], real.queries, has_one_answer=False),
    )


def hard(real: Case) -> Iterator[tuple[str, Case]]:
    references, queries, random = real.references, real.queries, np.random.default_rng(0)
    for metric in "l2", "dot":
        yield f"`{metric}`", real._replace(metric=metric)
    for width in 16, 1536:
        turn = random.normal(size=(references.shape[1], width)).astype(np.float32)
        yield f"{width:,} dimensions", real._replace(references=references @ turn, queries=queries @ turn)
    yield "k = 100", real._replace(k=100)
    yield "150 classes", real._replace(labels=(references @ random.choice(references, 150).T).argmax(axis=1))
    yield "An offset of 100, `l2`", Case(references + 100, real.labels, queries + 100, "l2", has_one_answer=False)


def compare(case: Case, rounds: int) -> dict[str, float]:
    exact, trials = case._replace(queries=case.queries[_TRIED]).ours(), {}

    def attempt(search: Search) -> float:
        started, found = time.perf_counter(), search(_TRIED)
        spent, shared = time.perf_counter() - started, (found[:, :, None] == exact[:, None]).any(axis=2).mean()
        assert shared > 0.98 or not case.has_one_answer, f"{search} finds other neighbours"
        return spent

    for name, settings in peers(case.queries, case.references, case.metric, case.k).items():
        time.sleep(0.1)
        trials[name] = min(((attempt(search), search) for search in settings), key=itemgetter(0))
    intelex = partial(trials.pop("intelex")[1], slice(None))
    longest = 2 * min(spent for spent, _ in trials.values())
    contenders = {name: partial(search, slice(None)) for name, (spent, search) in trials.items() if spent < longest}
    once = interleaved(contenders, 1)
    fastest = min(once, key=once.__getitem__)
    return once | interleaved({"xnlp": case.ours, fastest: contenders[fastest], "intelex": intelex}, rounds)


def compare_singly(case: Case, rounds: int) -> dict[str, float]:
    reference = Reference(case.references, case.labels, case.metric)
    searches = {name: each[0] for name, each in peers(case.queries, case.references, case.metric, case.k).items()}
    searches = {"xnlp": lambda some: reference.score(case.queries[some], case.k), **searches}
    contenders = {
        name: lambda search=search: [search(slice(row, row + 1)) for row in range(_SINGLES)]
        for name, search in searches.items()
    }
    return interleaved(contenders, rounds)


def report(name: str, times: dict[str, float]) -> None:
    ours, theirs = times["xnlp"], [spent for each, spent in times.items() if each not in ("xnlp", "intelex")]
    cells = (f"{times[each]:.3g} s |" if each in times else "– |" for each in _CONTENDERS)
    print(f"| {name} |", *cells, f"{min(theirs) / ours:.1f}× | {times['intelex'] / ours:.1f}× |", flush=True)


def scaling(real: Case, rounds: int) -> None:
    small, big = (Case(*blended(real.references, real.labels, count), real.queries) for count in (100_000, 1_000_000))
    many = small._replace(queries=np.tile(real.queries, (10, 1)))
    times = interleaved({"small": small.ours, "references": big.ours, "queries": many.ours}, rounds)
    for name in "references", "queries":
        print(f"From 100,000 references, ten times the {name} take {times[name] / times['small']:.1f} times as long")
    if SHAPE.add_bytes:
        peak, whole = products_a_second(), seconds(real.ours)
        print(f"The int8 peak is {peak / 1e9:.0f} billion products a second")
        for case, spent in (real, min(whole, seconds(real.ours))), (big, times["references"]):
            share = case.references.size * len(case.queries) / spent / peak
            print(f"Scoring against {len(case.references):,} references runs at {share:.0%} of it")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("references", help="an .npz with `vectors` and `labels`")
    parser.add_argument("queries", help="an .npz with `vectors`")
    parser.add_argument("--cases", nargs="+", choices=["kinds", "hard", "large", "scaling"], default=["kinds"])
    parser.add_argument("--run", help="with the view `ngram`, and a test split")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tile", choices=list(_TILES))
    arguments = parser.parse_args()
    held = dict(zip(_VARIABLES, _TILES[arguments.tile], strict=True)) if arguments.tile else {}
    if not held.items() <= os.environ.items():  # the libraries read these as they load
        os.execve(sys.executable, sys.orig_argv, os.environ | held)
    train, test = np.load(arguments.references), np.load(arguments.queries)
    real = Case(train["vectors"].astype(np.float32), train["labels"], test["vectors"].astype(np.float32))
    print(f"{len(real.queries):,} queries, {len(real.references):,} references, {real.queries.shape[1]} dimensions")
    print(f"{machine()}, tile {SHAPE.name}")
    print(
        ", ".join(f"{name} {version(name)}" for name in ("faiss-cpu", "scikit-learn", "scikit-learn-intelex", "torch"))
    )
    # An OpenBLAS that is older than the CPU falls back to slow kernels, unless OPENBLAS_CORETYPE names better ones.
    for blas in (each for each in threadpool_info() if "architecture" in each):
        print(f"OpenBLAS {blas['version']} runs as {blas['architecture']}")
    print("\n| Case |", " | ".join(_CONTENDERS), "| Against the first three's fastest | Against intelex |")
    print("| --- " + "| --: " * 7 + "|")
    groups = {"kinds": kinds(real, arguments.run), "large": large(real), "hard": hard(real)}
    for group in arguments.cases:
        for name, case in groups.get(group, ()):
            report(name, compare(case, arguments.rounds))
    if "hard" in arguments.cases:
        report(f"{_SINGLES} queries one by one, prepared", compare_singly(real, arguments.rounds))
    if "scaling" in arguments.cases:
        scaling(real, arguments.rounds)


if __name__ == "__main__":
    main()
