"""What `xnlp audit --decisions` learns from verdicts, on labels that people really got wrong.

    python benchmarks/quality/verdicts.py FILE.jsonl.gz

Each row of the file has a `text`, a `label`, and the true label as `original`. The verdicts follow that truth. They
fall on random rows, or on the app's queue, which is ranked anew after every ten.
"""

import gzip
import json
import statistics
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from xnlp_tui.api.audit import audited
from xnlp_tui.auditing.decisions import Decision
from xnlp_tui.auditing.pool import Key
from xnlp_tui.auditing.queue import Queue
from xnlp_tui.auditing.ranking import Audit
from xnlp_tui.core.documents import as_json

STEP = 10


def verdicts(records: list[dict[str, str]], rows: list[int]) -> dict[Key, Decision]:
    made = (
        Decision("train", row, "keep")
        if records[row]["label"] == records[row]["original"]
        else Decision("train", row, "relabel", records[row]["original"])
        for row in rows
    )
    return {each.key: each for each in made}


def figures(audit: Audit, is_wrong: np.ndarray, reviewed: list[int]) -> tuple[float, int]:
    """Average precision on the other rows, where an unlisted one scores 0, and how many of those are wrong."""
    scores, found = np.zeros(len(is_wrong)), audit.found["label"]
    scores[audit.pool.numbers[found.places]] = found.scores
    rest = np.setdiff1d(np.arange(len(is_wrong)), reviewed)
    return average_precision_score(is_wrong[rest], scores[rest]), int(is_wrong[rest].sum())


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--verdicts", type=int, default=200)
    parser.add_argument("--reviewed", type=int, nargs="+", default=[200, 500, 1_500], help="rows of the queue")
    arguments = parser.parse_args()
    with gzip.open(arguments.file) as lines:
        records = list(map(json.loads, lines))
    is_wrong, plain = (
        np.array([each["label"] != each["original"] for each in records]),
        audited(arguments.file, None, None),
    )
    print(f"Without verdicts: average precision {figures(plain, is_wrong, [])[0]:.3f}; {is_wrong.sum():,} are wrong")
    print(f"Its scores sum to {plain.found['label'].scores.sum():.0f}")

    precisions, errors, covered = [], [], 0
    for seed in range(arguments.draws):
        rows = np.random.default_rng(seed).choice(len(records), arguments.verdicts, replace=False).tolist()
        with tempfile.NamedTemporaryFile("w") as file:
            made = list(verdicts(records, rows).values())
            print(
                as_json({"format": "xnlp-decisions", "run": plain.pool.run.id, "decisions": made}),
                file=file,
                flush=True,
            )
            audit = audited(plain.pool.run, None, Path(file.name))
        precision, left = figures(audit, is_wrong, rows)
        precisions.append(precision)
        errors.append(abs(audit.estimate.rows / left - 1))
        covered += audit.estimate.low <= left <= audit.estimate.high
    print(f"After {arguments.verdicts} random verdicts, in the median of {arguments.draws} draws:")
    print(
        f"  average precision {statistics.median(precisions):.3f}; the count is off by {statistics.median(errors):.1%}"
    )
    print(f"  the interval held the true count in {covered} draws\n")

    print("| Rows reviewed | Wrong labels found | Left | Estimate | Interval |\n| --: | --: | --: | --: | --: |")
    queue = Queue.of(plain, "label", {})
    for count in range(STEP, max(arguments.reviewed) + 1, STEP):
        rows = plain.pool.numbers[queue.places[:count]].tolist()
        queue = queue.reranked(plain.after(verdicts(records, rows)), count)
        if count in arguments.reviewed:
            found, (estimate, low, high) = is_wrong[rows].sum(), queue.audit.estimate
            print(f"| {count:,} | {found:,} | {is_wrong.sum() - found:,} | {estimate:,} | {low:,} to {high:,} |")


if __name__ == "__main__":
    main()
