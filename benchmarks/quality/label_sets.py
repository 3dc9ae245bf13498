"""`xnlp audit` against cleanlab, on texts with several labels, of which 5% have one label added or removed.

    python benchmarks/quality/label_sets.py FILE.jsonl.gz

Each row of the file has a `text` and a list of `labels`. cleanlab gets five folds of logistic regression on the
default model's own n-grams, and the best of its penalties and rankings.
"""

import gzip
import json
import os
import statistics
import tempfile
from argparse import ArgumentParser
from itertools import product
from pathlib import Path

import numpy as np
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import xnlp_tui
from xnlp_kernels.arrays import Bool, Float64
from xnlp_tui.models.ngram.features import counted_ngrams

CHANGED = 0.05
METHODS = "self_confidence", "normalized_margin", "confidence_weighted_entropy"
AGGREGATORS = [
    *({"method": "exponential_moving_average", "alpha": alpha} for alpha in (0.8, 1.0)),
    *({"method": "softmin", "temperature": temperature} for temperature in (0.1, 0.01)),
]


def slipped(truth: Bool, seed: int) -> Bool:
    """Half of the changed rows lose a label, if they have one, and the others gain one."""
    random, noisy = np.random.default_rng(seed), truth.copy()
    for row in random.choice(len(truth), round(CHANGED * len(truth)), replace=False):
        loses = random.random() < 0.5 and truth[row].any()
        noisy[row, random.choice(np.flatnonzero(truth[row] == loses))] = not loses
    return noisy


def ours(texts: list[str], labels: list[tuple[str, ...]]) -> Float64:
    """A row that is not listed scores 0."""
    scores = np.zeros(len(texts))
    with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
        lines = (json.dumps({"text": text, "labels": names}) + "\n" for text, names in zip(texts, labels, strict=True))
        (file := Path(os.environ["XNLP_HOME"], "noisy.jsonl")).write_text("".join(lines))
        for finding in xnlp_tui.audit(file):
            scores[finding.row] += finding.score * (finding.kind == "label")
    return scores


def cleanlabs(features: sparse.csr_array, noisy: Bool, penalty: float) -> list[Float64]:
    model = OneVsRestClassifier(LogisticRegression(C=penalty, solver="liblinear", dual=True, max_iter=1_000))
    folds = KFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(model, features, noisy, cv=folds, method="predict_proba")
    labels = [np.flatnonzero(row).tolist() for row in noisy]
    return [
        -get_label_quality_scores(labels, probabilities, method=method, aggregator_kwargs=aggregator)
        for method, aggregator in product(METHODS, AGGREGATORS)
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--penalties", type=float, nargs="+", default=[10, 100, 1_000], help="values of C")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with gzip.open(arguments.file) as lines:
        records = list(map(json.loads, lines))
    texts, classes = [each["text"] for each in records], MultiLabelBinarizer()
    truth = classes.fit_transform([each["labels"] for each in records]).astype(bool)
    ngrams, precisions = counted_ngrams(texts)[1], {}
    features = sparse.csr_array(
        (ngrams.values, ngrams.columns, ngrams.starts.astype(np.int32)), (len(texts), ngrams.width)
    )
    for seed in range(arguments.seeds):
        noisy = slipped(truth, seed)
        scores = {("xnlp", 0): ours(texts, classes.inverse_transform(noisy))}
        for penalty in arguments.penalties:
            scores |= {
                (f"cleanlab, C = {penalty:g}", at): each for at, each in enumerate(cleanlabs(features, noisy, penalty))
            }
        for key, each in scores.items():
            precisions.setdefault(key, []).append(average_precision_score((noisy != truth).any(axis=1), each))
    print(f"{len(texts):,} rows, {truth.shape[1]} labels\n")
    print("| Contender | Average precision | By seed |\n| --- | --: | --- |")
    for name in dict.fromkeys(name for name, _ in precisions):
        best = max((each for key, each in precisions.items() if key[0] == name), key=statistics.mean)
        print(f"| {name} | {statistics.mean(best):.3f} | {', '.join(f'{each:.3f}' for each in best)} |")


if __name__ == "__main__":
    main()
