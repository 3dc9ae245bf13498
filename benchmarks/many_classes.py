"""The time and memory of training, scoring and auditing many small classes under the default model.

    python benchmarks/many_classes.py [--classes 20000 --rows 3]

The texts are made up. One text of each class is scored.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np

from audit_scale import made_up_texts
from measure import command_line, machine, process


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--classes", type=int, nargs="+", default=[2_000])
    parser.add_argument("--rows", type=int, default=10, help="of each class")
    given = parser.parse_args()
    print(f"{machine()}\n\n| Classes | Command | Time | Memory | |\n| --: | --- | --: | --: | --- |")
    for classes in given.classes:
        labels = np.arange((given.rows + 1) * classes) % classes
        lines = made_up_texts(labels, labels)
        with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
            train, new, run = (Path(os.environ["XNLP_HOME"], name) for name in ("train.jsonl", "new.jsonl", "run.h5"))
            train.write_text("".join(lines[:-classes]))
            new.write_text("".join(lines[-classes:]))
            cost = process("-m", "xnlp_tui", "train", train, "-o", run)
            print(f"| {classes:,} | `train` | {cost} | a run of {run.stat().st_size / 1e6:,.0f} MB |", flush=True)
            cost = process("-m", "xnlp_tui", "score", run, new, "--method", "best", "--format", "json")
            print(f"| {classes:,} | `score` | {cost} | {json.loads(cost.output)['accuracy']:.1%} right |", flush=True)
            print(f"| {classes:,} | `audit` | {process('-m', 'xnlp_tui', 'audit', run)} | |", flush=True)


if __name__ == "__main__":
    main()
