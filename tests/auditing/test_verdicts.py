import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

import xnlp_tui
from samples import blobs, write_npz
from xnlp_tui.auditing.findings import Doubt
from xnlp_tui.auditing.verdicts import learn

COUNT = 1_200


@pytest.fixture(scope="module")
def habit(tmp_path_factory):
    """Half of class 0 is labelled 1. That is too consistent for the audit to see by itself."""
    random, truth, folder = np.random.default_rng(0), np.arange(COUNT) % 3, tmp_path_factory.mktemp("habit")
    vectors = 3 * np.eye(3, 6)[truth] + random.normal(size=(COUNT, 6))
    is_wrong = (truth == 0) & (vectors[:, 5] > 0)
    file = write_npz(folder / "a.npz", vectors, truth + is_wrong)
    return xnlp_tui.import_vectors(file, output=folder / "run.h5"), is_wrong


def decisions(run, *made):
    listed = [dict(zip(("split", "row", "action", "label"), ("train", *each), strict=False)) for each in made]
    Path("decisions.json").write_text(json.dumps({"format": "xnlp-decisions", "run": run.id, "decisions": listed}))
    return "decisions.json"


def verdicts(is_wrong, rows, wrong=("relabel", "0")):
    return [(row, *(wrong if is_wrong[row] else ["keep"])) for row in rows]


def scores(findings):
    found = np.zeros(COUNT)
    for each in findings:
        found[each.row] += each.score * (each.kind == "label")
    return found


def test_verdicts_turn_the_ranking_into_probabilities_and_a_count(xnlp, habit):
    run, is_wrong = habit
    before, table = scores(xnlp_tui.audit(run))[150:], xnlp("audit", run.path).out
    assert "is no probability" in table
    assert "likely to be wrong" not in xnlp("audit", run.path, "--format", "json").out
    made = decisions(run, *verdicts(is_wrong, range(150)))
    after, left = scores(xnlp_tui.audit(run, decisions=made)), is_wrong[150:]
    assert not after[:150].any()
    assert before.sum() < 0.3 * left.sum()
    assert after.sum() == pytest.approx(left.sum(), rel=0.25)
    assert average_precision_score(left, after[150:]) > average_precision_score(left, before) + 0.1
    assert (after[150:][left & (before == 0)] > 0).mean() > 0.9  # rows that were not even listed
    outcome = xnlp("audit", run.path, "--decisions", made, "--format", "json")
    assert "likely to be wrong" in outcome.json[0]["evidence"]
    assert "wrong labels left (" in outcome.err
    assert "judging by 150 verdicts" in xnlp("audit", run.path, "--decisions", made).out
    dropped = decisions(run, *verdicts(is_wrong, range(150), ["drop"]))
    assert scores(xnlp_tui.audit(run, decisions=dropped)) == pytest.approx(after, abs=0.05)


def test_decisions_that_cannot_teach_are_said_and_change_no_score(xnlp, habit, notices):
    run, is_wrong = habit
    before = scores(xnlp_tui.audit(run))
    for rows, note in (range(10), "gives 10 verdicts"), (np.flatnonzero(is_wrong)[:40].tolist(), "keep no row"):
        after = scores(xnlp_tui.audit(run, decisions=decisions(run, *verdicts(is_wrong, rows))))
        assert np.delete(after, rows).tolist() == np.delete(before, rows).tolist()
        assert note in notices[-1]
    made = decisions(run, (COUNT, "keep"))
    assert "passed over 1 decision on rows that the run lacks" in xnlp("audit", run.path, "--decisions", made).err
    assert "not both" in xnlp("audit", run.path, "--decisions", made, "--apply", made, "-o", "b.npz", code=2).err
    assert "one label, and not a list" in xnlp.refusal(
        "audit", run.path, "--decisions", decisions(run, (0, "relabel", []))
    )


def test_the_interval_holds_the_count_and_is_wide_where_no_verdict_fell():
    """The audit's odds are 20 times too low here, and too steep."""
    held, widths = 0, []
    for seed in range(20):
        random = np.random.default_rng(seed)
        odds, sorts = random.normal(-6, 3, 1_000), random.integers(4, size=(1_000, 1))
        is_wrong = random.random(1_000) < expit(1 + 0.5 * odds + 0.3 * sorts[:, 0])
        doubt = Doubt(np.ones(1_000, bool), expit(odds), sorts[:, 0], random.normal(size=(1_000, 1)), sorts)
        for rows in np.arange(100), np.argsort(-odds)[:100]:
            undecided = np.isin(np.arange(1_000), rows, invert=True)
            estimate = learn(doubt, rows, is_wrong[rows], undecided.astype(np.int64))[1]
            held += estimate.low <= is_wrong[undecided].sum() <= estimate.high
            widths.append(estimate.high - estimate.low)
    at_random, at_the_top = np.median(np.reshape(widths, (-1, 2)), axis=0)
    assert held >= 35
    assert at_random < 170 < 0.6 * at_the_top


def test_dropping_duplicates_in_one_file_says_nothing_of_anothers_labels(xnlp):
    vectors, labels = blobs(150)
    twice = np.r_[:150, :40]
    run = xnlp_tui.import_vectors(
        write_npz(Path("a.npz"), vectors[twice], labels[twice]), write_npz(Path("b.npz"), *blobs(60, seed=1))
    )
    made = decisions(run, *((row, "keep") for row in range(50, 80)), *((row, "drop") for row in range(150, 190)))
    assert "judging by 30 verdicts" in xnlp("audit", run.path, "--decisions", made, "--split", "test").out
