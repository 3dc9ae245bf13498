"""`Predictor.predict`, with neighbours, trust and a verdict, beside a scikit-learn pipeline that only predicts.

    python benchmarks/predictor.py DATA/banking77

The folder holds train.jsonl.gz and test.jsonl.gz.
"""

import gzip
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
from sklearn.pipeline import make_pipeline

from measure import command_line, machine
from text_peers import ngram_features, ngram_svm
from xnlp_tui import Predictor, calibrate, train


def read(path: Path) -> tuple[list[str], list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def medians(contenders: Sequence[Callable[[list[str]], object]], batches: Sequence[list[str]]) -> list[float]:
    """They take turns on each batch."""
    times: list[list[float]] = [[] for _ in contenders]
    for batch in batches:
        for own, predict in zip(times, contenders, strict=True):
            started = time.perf_counter()
            predict(batch)
            own.append(time.perf_counter() - started)
    return list(map(statistics.median, times))


def main(folder: Path) -> None:
    files = folder / "train.jsonl.gz", folder / "test.jsonl.gz"
    peer, texts = make_pipeline(ngram_features(), ngram_svm()).fit(*read(files[0])), read(files[1])[0]
    peer[-1].coef_ = peer[-1].coef_.astype("float32", order="F")  # else each call copies the weights
    with tempfile.TemporaryDirectory() as home:
        run = train(*files, output=Path(home) / "run.h5")
        predictor = Predictor(run, calibrate(run, max_error=0.05))
        print(f"{machine()}\n\n| Texts a call | xnlp | scikit-learn | Ratio |\n| --- | --- | --- | --- |")
        for size, calls in (1, 2_000), (1_000, 30):
            batches = [(2 * texts)[call * size % len(texts) :][:size] for call in range(calls)]
            ours, theirs = medians([lambda batch: predictor.predict(batch).verdict, peer.predict], batches)
            print(f"| {size:,} | {1000 * ours:.2f} ms | {1000 * theirs:.2f} ms | {ours / theirs:.2f} |")
        before = psutil.Process().memory_info().rss
        for call in range(10_000):
            predictor.predict(f"{texts[call % len(texts)]} {call}")
        print(f"\n10,000 more calls: {(psutil.Process().memory_info().rss - before) / 1e6:+.1f} MB")


if __name__ == "__main__":
    arguments = command_line(__doc__)
    arguments.add_argument("folder", type=Path)
    main(arguments.parse_args().folder)
