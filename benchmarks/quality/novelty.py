"""How well novelty finds out-of-scope queries, and how often drift fires on batches with and without them.

    python benchmarks/quality/novelty.py RUN out_of_scope.jsonl

Each draw takes its calibration rows from one half of the test split, and its batch from the other.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from xnlp_tui.api.options import score_options
from xnlp_tui.api.score import results_of
from xnlp_tui.core.events import listening
from xnlp_tui.monitoring.drift import DriftWatch

BATCH, DRAWS = 1_000, 1_000


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out_of_scope", type=Path)
    arguments = parser.parse_args()
    inside, outside = (
        results_of(score_options(arguments.run, rows, method="best")).predictions
        for rows in (None, arguments.out_of_scope)
    )
    novelty, count = np.append(inside.novelty, outside.novelty), len(inside.novelty)
    predicted = np.append(inside.answers.labels.codes, outside.answers.labels.codes)
    print(f"AUROC {roc_auc_score(np.arange(len(novelty)) >= count, novelty):.4f}")
    random = np.random.default_rng(0)
    for strangers in 0, BATCH // 10:
        fired = 0
        for _ in range(DRAWS):
            half, other = np.array_split(random.permutation(count), 2)
            strange = count + random.choice(len(outside.novelty), strangers, replace=False)
            batch, watch = random.permutation([*other[: BATCH - strangers], *strange]), DriftWatch(novelty[half])
            with listening(lambda _: None):
                watch.add(novelty[batch], predicted[batch])
                watch.finish()
            fired += watch.has_drifted
        print(f"{strangers} of {BATCH:,} out of scope: drift fires on {fired / DRAWS:.1%} of {DRAWS:,} batches")


if __name__ == "__main__":
    main()
