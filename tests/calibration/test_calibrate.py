import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import xnlp_tui
from samples import blobs, write_jsonl, write_npz


def rows(name, count, seed, shift=0):
    vectors, labels = blobs(count, seed=seed, spread=1.7)
    return write_npz(Path(name), vectors + shift, labels)


@pytest.fixture
def run():
    files = rows("train.npz", 300, 0), rows("test.npz", 1500, 2)
    return xnlp_tui.import_vectors(*files, dev=rows("dev.npz", 300, 1), output="run.h5", metric="l2").path


@pytest.fixture
def policy(xnlp, run):
    return xnlp("calibrate", run, "--max-error", "2%", "--format", "json").json


def test_verdicts_follow_the_policy_and_match_its_calibration(xnlp, run, policy):
    scored = xnlp("score", run, "--policy", policy["path"], "--rows", "--format", "jsonl").lines
    for row in scored:
        inside = "accept" if row["confidence"] >= policy["threshold"] else "review"
        assert row["verdict"] == ("out_of_scope" if row["novelty"] > policy["novelty_cut"] else inside)
    wrong = [row["predicted"] != row["label"] for row in scored if row["verdict"] == "accept"]
    assert (len(wrong), sum(wrong)) == (policy["calibration"]["accept"], policy["calibration"]["errors"])
    assert len(wrong) > 700
    assert 0 < np.mean(wrong) < 0.02
    assert list(xnlp_tui.score_rows(run, policy=xnlp_tui.calibrate(run, max_error=0.02))) == scored


def test_the_promise_is_stated_and_no_policy_is_overwritten(xnlp, run, policy):
    before = Path("run.policy.json").read_bytes()
    outcome = xnlp("calibrate", run, "--max-error", 0.05, "--method", "vote-trust")
    assert "At most 5% of accepted predictions are wrong, with 90% confidence" in outcome.out
    assert json.loads(Path("run.policy-2.json").read_text())["method"] == "vectors/vote-trust"
    assert "--force" in xnlp.refusal("calibrate", run, "--max-error", 0.05, "-o", "run.policy.json")
    assert Path("run.policy.json").read_bytes() == before


def test_what_cannot_certify(xnlp, run):
    causes = {
        (rows("few.npz", 60, 3),): "at least 114 labelled rows",
        ("train.npz",): "trained the run",
        ("dev.npz",): "chose the run's method",
        (write_npz(Path("bare.npz"), blobs(300)[0]),): "has no labels",
        (write_npz(Path("noise.npz"), blobs(600)[0], ["c0"] * 600),): "no threshold certifies",
        ("--method", "luck"): "choose from",
    }
    for words, cause in causes.items():
        assert cause in xnlp.refusal("calibrate", run, *words, "--max-error", 0.02)
    assert "no test split" in xnlp.refusal("calibrate", "train.npz", "--max-error", 0.02)
    assert "between 0 and 1" in xnlp("calibrate", run, "--max-error", 2, code=2).err
    assert not list(Path().rglob("*.json"))


def test_a_policy_that_does_not_fit_is_refused(xnlp, run, policy):
    saved = Path(policy["path"]).read_text()
    assert "was made for the run" in xnlp.refusal("score", "dev.npz", "--policy", policy["path"])
    assert "k = 10" in xnlp.refusal("score", run, "--policy", policy["path"], "-k", 3)
    spoilt = {
        saved[:99]: "not a whole xnlp-policy file",
        saved.replace('"version": 1', '"version": 3'): "newer format 3",
        saved.replace('"threshold"', '"thresh"'): "damaged",
    }
    for contents, cause in spoilt.items():
        Path("spoilt.json").write_text(contents)
        assert cause in xnlp.refusal("score", run, "--policy", "spoilt.json")


def test_strange_rows_are_out_of_scope_and_drift(xnlp, run, policy):
    usual, strange = (
        xnlp("score", run, rows("new.npz", 600, 9, shift), "--policy", policy["path"], "--format", "json")
        for shift in (0, 30)
    )
    assert (usual.json["policy"]["drift"], usual.json["policy"]["out_of_scope"] < 30, usual.err) == (False, True, "")
    assert (strange.json["policy"]["drift"], strange.json["policy"]["out_of_scope"]) == (True, 600)
    assert "promise does not hold" in strange.err


def test_a_stream_answers_each_line_before_the_next_is_sent(xnlp, run, policy):
    file = write_jsonl(Path("new.jsonl"), ({"vector": vector.tolist()} for vector in blobs(4, seed=7, spread=3)[0]))
    flags = "--policy", policy["path"], "--rows", "--format", "jsonl"
    expected = xnlp("score", run, file, *flags).lines
    with xnlp.start("score", run, "-", *flags, stdin=subprocess.PIPE) as child:
        for line, row in zip(file.read_text().splitlines(), expected, strict=True):
            print(line, file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline()) == row
        assert (child.communicate()[0], child.returncode) == ("", 0)


def test_your_own_probabilities_are_certified_as_they_are(xnlp):
    vectors, labels = blobs(900, seed=4)
    sure = np.arange(900) < 600
    stated = np.where(sure[:, None], np.eye(3)[np.arange(900) % 3], [0.4, 0.3, 0.3])
    mine = write_npz(Path("mine.npz"), vectors, labels, probabilities=stated, classes=["c0", "c1", "c2"])
    train = rows("train.npz", 300, 0)
    xnlp("calibrate", train, mine, "--max-error", 0.02, "--method", "yours/probability", "-o", "policy.json")
    scored = xnlp("score", train, mine, "--policy", "policy.json", "--rows", "--format", "jsonl").lines
    assert {(row["confidence"], row["verdict"]) for row in scored if row["verdict"] != "out_of_scope"} == {
        (1, "accept"),
        (0.4, "review"),
    }
    assert "your own predictions" in xnlp.refusal("score", train, train, "--policy", "policy.json")
