"""The time and memory of training, scoring and auditing 10,000 and 100,000 texts under the default model.

    python benchmarks/many_texts.py LABELLED...

The texts are the files' distinct sentences, each with the label of its text. As many others are scored.
"""

import json
import os
import random
import re
import tempfile
from pathlib import Path

from measure import command_line, machine, process
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.reader import read_rows

COUNTS = 10_000, 100_000


def sentences(files: list[Path]) -> list[str]:
    """As shuffled JSON Lines."""
    labelled = {
        sentence: rows.labels.name(row)
        for rows in (read_rows(file, Reading()) for file in files)
        for row, text in enumerate(rows.texts)
        for sentence in re.split(r"(?<=[.!?]) ", " ".join(text.split()))
        if 40 <= len(sentence) <= 400
    }
    lines = [json.dumps({"text": text, "label": label}) + "\n" for text, label in labelled.items()]
    assert len(lines) >= 2 * COUNTS[-1], f"the files hold only {len(lines):,} sentences"
    return random.Random(0).sample(lines, 2 * COUNTS[-1])


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    lines = sentences(parser.parse_args().files)
    print(f"{machine()}\n\n| Texts | Command | Time | Memory |\n| --: | --- | --: | --: |")
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
            train, new, run = (Path(os.environ["XNLP_HOME"], name) for name in ("train.jsonl", "new.jsonl", "run.h5"))
            train.write_text("".join(lines[:count]))
            new.write_text("".join(lines[-count:]))
            for words in ("train", train, "-o", run), ("score", run, new), ("audit", run):
                print(f"| {count:,} | `{words[0]}` | {process('-m', 'xnlp_tui', *words)} |", flush=True)


if __name__ == "__main__":
    main()
