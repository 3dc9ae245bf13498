"""The memory that `monitor` and `pick` take as a log grows.

    python benchmarks/long_log.py DATA [--rows N...]

Each row joins four of banking77's test texts, and has a timestamp. Memory that a file backs is not counted, since the
system drops it whenever it needs room.
"""

import json
import os
import random
import tempfile
from pathlib import Path

import pandas as pd

from measure import command_line, machine, process

TRAINED_ON, DAYS = 2_000, 28


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 250_000, 1_000_000])
    arguments, draw = parser.parse_args(), random.Random(0)
    train, test = (
        pd.read_json(arguments.data / f"banking77/{name}.jsonl.gz", lines=True) for name in ("train", "test")
    )
    texts = list(test["text"])
    print(machine())
    with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
        rows, log, run = (Path(os.environ["XNLP_HOME"], name) for name in ("train.csv", "log.jsonl", "run.h5"))
        train.sample(TRAINED_ON, random_state=0).to_csv(rows, index=False)
        process("-m", "xnlp_tui", "train", rows, "-o", run)
        for count in arguments.rows:
            with log.open("w") as file:
                for row in range(count):
                    time = f"2025-03-{1 + row * DAYS // count:02}T10:{row // 60 % 60:02}:{row % 60:02}"
                    text = " ".join(draw.sample(texts, 4))
                    file.write(json.dumps({"time": time, "text": text}) + "\n")
            for verb, *flags in ["monitor"], ["pick", "-n", 300]:
                cost = process("-m", "xnlp_tui", verb, run, log, *flags)
                size = f"{count:,} rows, {log.stat().st_size / 1e6:,.0f} MB"
                print(f"{verb}, {size}: {cost.seconds:.0f} s, {cost.anonymous / 1e6:,.0f} MB of memory", flush=True)


if __name__ == "__main__":
    main()
