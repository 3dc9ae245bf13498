"""The time and memory of importing and scoring more references than need fit in memory.

    python benchmarks/many_vectors.py train.npz test.npz [--references 2000000]

The references are blended from the first file's. It needs three times their size on disk.
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from measure import blended, command_line, machine, process


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("train")
    parser.add_argument("queries")
    parser.add_argument("--references", type=int, default=2_000_000)
    arguments = parser.parse_args()
    train = np.load(arguments.train)
    vectors, labels = blended(train["vectors"].astype(np.float32), train["labels"], arguments.references)
    print(f"{vectors.shape[0]:,} × {vectors.shape[1]}, {vectors.nbytes / 1e9:.1f} GB, {machine()}")
    print("\n| Command | Time | Anonymous memory |\n| --- | --: | --: |")
    with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
        file, run = (Path(os.environ["XNLP_HOME"], name) for name in ("many.npz", "run.h5"))
        np.savez(file, vectors=vectors, labels=labels)
        for words in ("import", file, "-o", run), ("score", run, arguments.queries):
            cost = process("-m", "xnlp_tui", *words)
            print(f"| `{words[0]}` | {cost.seconds:.1f} s | {cost.anonymous / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
