"""The time and memory of `xnlp audit` on many classes and on many copies.

    python benchmarks/audit_scale.py

The data is made up, with 5% of its labels flipped. Each audit is a whole process that starts from a run.
"""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from measure import Cost, command_line, machine, process
from xnlp_kernels.arrays import Int64

FLIPPED = 0.05


def made_up_texts(truth: Int64, labels: Int64) -> list[str]:
    """As JSON Lines. Each has three of its class's five words, among ten common ones."""
    random, own, lines = np.random.default_rng(0), 5 * (int(truth.max()) + 1), []
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (own + 10_000, 7))
    words = np.array(["".join(each) for each in letters])
    for code, label in zip(truth.tolist(), labels.tolist(), strict=True):
        chosen = [*(5 * code + random.permutation(5)[:3]), *(own + random.zipf(1.3, 10) % 10_000)]
        lines.append(json.dumps({"text": " ".join(words[random.permutation(chosen)]), "label": label}) + "\n")
    return lines


def texts(truth: Int64, labels: Int64, folder: Path) -> list[object]:
    (file := folder / "rows.jsonl").write_text("".join(made_up_texts(truth, labels)))
    return ["train", file]


def vectors(truth: Int64, labels: Int64, folder: Path, same: int = 0) -> list[object]:
    random = np.random.default_rng(0)
    values = random.normal(size=(truth.max() + 1, 384))[truth] + 2 * random.normal(size=(len(truth), 384))
    values[:same], truth[:same], labels[:same] = values[0], truth[0], truth[0]
    np.savez(file := folder / "rows.npz", vectors=values.astype(np.float32), labels=labels)
    return ["import", file]


CASES: dict[str, tuple[int, int, Callable[[Int64, Int64, Path], list[object]]]] = {
    "2,000 classes of 10 texts": (20_000, 2_000, texts),
    "2,000 classes of 10 vectors": (20_000, 2_000, vectors),
    "50,000 vectors, half of them the same": (50_000, 20, lambda *given: vectors(*given, same=25_000)),
}


def audit(run: Path, *flags: str) -> Cost:
    with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
        return process("-P", "-m", "xnlp_tui", "audit", run, *flags)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)), help="by position, from 0")
    arguments = parser.parse_args()
    print(f"{machine()}\n\n| Rows | Time | Memory | Average precision |\n| --- | --: | --: | --: |")
    for name, (count, classes, write) in (list(CASES.items())[place] for place in arguments.cases):
        random, truth, scores = np.random.default_rng(1), np.arange(count) % classes, np.zeros(count)
        labels = np.where(random.random(count) < FLIPPED, random.integers(classes, size=count), truth)
        with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
            run = Path(os.environ["XNLP_HOME"], "run.h5")
            process("-m", "xnlp_tui", *write(truth, labels, run.parent), "-o", run)
            cost = audit(run, "--format", "jsonl")
        for finding in map(json.loads, cost.output.splitlines()):
            scores[finding["row"]] += finding["score"] * (finding["kind"] == "label")
        print(f"| {name} | {cost} | {average_precision_score(labels != truth, scores):.3f} |", flush=True)


if __name__ == "__main__":
    main()
