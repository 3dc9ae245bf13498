"""`Predictor` as a service uses it."""

import gc
import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import samples
from xnlp_tui import Predictor, XnlpError, calibrate, score_rows, train

TEST = samples.corpus(300, seed=1, noise=0.3)
TEXTS = [text for text, _ in TEST[:40]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    files = (
        samples.write_csv(folder / "a.csv", samples.corpus(300, noise=0.3)),
        samples.write_csv(folder / "b.csv", TEST),
    )
    return train(*files, output=folder / "run.h5").path


def listed(answers):
    columns = answers.predicted, answers.confidence, answers.trust, answers.novelty, answers.neighbours
    return list(zip(*(column.tolist() for column in columns), strict=True))


def test_its_answers_equal_those_of_score_alone_in_a_batch_in_threads_and_after_a_fork(run, xnlp):
    rows = xnlp("score", run, "--rows", "--method", "best", "--format", "jsonl").lines[: len(TEXTS)]
    keys = "predicted", "confidence", "trust", "novelty"
    expected = [(*(row[key] for key in keys), [each["row"] for each in row["neighbours"]]) for row in rows]
    predictor = Predictor(run)
    assert listed(predictor.predict(TEXTS)) == expected
    with ThreadPoolExecutor(8) as pool:
        assert [listed(each)[0] for each in pool.map(predictor.predict, TEXTS * 5)] == expected * 5
    forking = multiprocessing.get_context("fork")
    answers = forking.Queue()
    child = forking.Process(target=lambda: answers.put(listed(predictor.predict(TEXTS * 50))))
    child.start()
    assert answers.get(timeout=60) == expected * 50
    child.join()


def test_calls_leave_no_file_and_hold_no_memory(run, tmp_path):
    predictor = Predictor(run)
    files = set(tmp_path.rglob("*"))

    def held_after(calls):
        for number in range(calls):
            predictor.predict(f"rain {calls} {number}")
        sys._clear_type_cache()  # it keeps the last 4,096 attribute names that were looked up
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before, after = held_after(10), held_after(100)
    tracemalloc.stop()
    assert after - before < 3_000
    assert set(tmp_path.rglob("*")) == files


def test_a_policy_gives_the_verdicts_of_score(run):
    policy = calibrate(run, max_error=0.2, output="policy.json")
    answers = Predictor(run, "policy.json").predict(TEXTS)
    assert answers.verdict.tolist() == [row["verdict"] for row in score_rows(run, TEXTS, policy=policy)]
    assert list(answers.to_frame().columns)[:3] == ["predicted", "confidence", "verdict"]
    assert Predictor(run).predict(TEXTS).verdict is None


def test_probabilities_are_those_of_the_method(run):
    answers = Predictor(run, method="fusion").predict(pd.DataFrame({"text": TEXTS}))
    np.testing.assert_allclose(answers.probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(answers.probabilities.max(axis=1), answers.confidence)
    assert np.array(answers.classes)[answers.probabilities.argmax(axis=1)].tolist() == answers.predicted.tolist()
    assert Predictor(run, method="vote-trust").predict(TEXTS).probabilities is None


def test_a_wrong_method_is_refused_at_once(run):
    with pytest.raises(XnlpError, match="choose from 'best', 'ngram/vote-trust'"):
        Predictor(run, method="softmax")


@pytest.mark.parametrize("method", ["best", "fusion", "probability", "vote-share"])
def test_a_rival_is_never_of_the_predicted_class(run, method):
    assert all(row["rival"]["label"] != row["predicted"] for row in score_rows(run, method=method))


def test_the_best_method_for_your_predictions_is_about_them(run, xnlp):
    file = samples.write_csv(Path("mine.csv"), [(*row, "sport") for row in TEST], ("text", "label", "predicted"))
    assert {row["predicted"] for row in score_rows(run, file, method="best")} == {"sport"}
    assert "by your own classifier\n\n33.3% are right" in xnlp("score", run, file).out
