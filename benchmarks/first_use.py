"""A new user's first `xnlp score`, which compiles the kernels, and the next one on other rows.

python benchmarks/first_use.py [--against CHECKOUT]
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from audit_scale import made_up_texts
from measure import checkout, command_line, machine, process

ROWS = 3_000


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--against", type=Path, help="an earlier xnlp")
    earlier, labels = parser.parse_args().against, np.arange(4 * ROWS) % 10
    lines = made_up_texts(labels, labels)
    print(f"{machine()}\n\n| xnlp | First | Memory | Next | Memory |\n| --- |" + " --: |" * 4)
    for name, folder in [("This", None), *([("Earlier", earlier)] if earlier else [])]:
        with tempfile.TemporaryDirectory() as home, checkout(folder):
            os.environ["XNLP_HOME"] = os.environ["NUMBA_CACHE_DIR"] = home
            files = [Path(home, f"{part}.jsonl") for part in range(4)]
            for part, file in enumerate(files):
                file.write_text("".join(lines[part * ROWS : (part + 1) * ROWS]))
            first, second = (process("-P", "-m", "xnlp_tui", "score", *pair) for pair in (files[:2], files[2:]))
        print(f"| {name} | {first} | {second} |", flush=True)


if __name__ == "__main__":
    main()
