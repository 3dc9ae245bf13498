"""The audit of rows that have several labels."""

from pathlib import Path

import numpy as np

from samples import write_npz
from xnlp_tui import audit

CLASSES = np.array(list("abcdef"))


def labels_found(vectors, marks):
    file = write_npz(Path("a.npz"), vectors.astype(np.float32), marks, classes=CLASSES)
    return [finding for finding in audit(file) if finding.kind == "label"]


def test_missing_and_stray_labels_come_first_with_the_whole_corrected_list():
    random = np.random.default_rng(0)
    truth = random.random((400, 6)) < 0.3
    marks, slipped = truth.copy(), np.arange(0, 400, 25)
    marks[slipped, slipped % 6] ^= True
    found = labels_found(2 * truth - 1 + 0.3 * random.normal(size=truth.shape), marks)[: len(slipped)]
    assert {each.row: each.suggested for each in found} == {row: CLASSES[truth[row]].tolist() for row in slipped}


def test_where_rows_have_two_labels_one_with_another_count_is_doubted_whatever_its_text():
    random = np.random.default_rng(0)
    marks = np.argsort(random.random((400, 6))) < 2
    marks[[7, 99], [0, 1]] ^= True
    assert {each.row for each in labels_found(random.normal(size=(400, 8)), marks)[:2]} == {7, 99}
