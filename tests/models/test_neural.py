"""The papers' models, as users train them."""

import math
import multiprocessing
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from samples import HOSTILE, corpus, write_csv, write_jsonl
from xnlp_tui import open_run
from xnlp_tui.cli.main import main
from xnlp_tui.models.neural import training
from xnlp_tui.models.neural.lstm_objective import LstmObjective

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def signalled_in_epoch_2(number, *words):
    """The exit code and the standard error of a command. A fork has torch loaded already, which saves seconds."""

    def command():
        def run_epoch(*arguments):
            if next(epochs) == 2:
                signal.raise_signal(number)
            return unpatched(*arguments)

        epochs, unpatched, training.run_epoch = iter(range(1, 3)), training.run_epoch, run_epoch
        sys.stderr = Path("stderr").open("w", buffering=1)  # noqa: SIM115
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main(list(map(str, words)), prog_name="xnlp")

    child = multiprocessing.get_context("fork").Process(target=command)
    child.start()
    child.join(120)
    child.kill()
    return child.exitcode, Path("stderr").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        "cnn",
        *(f"cnn --loss triplet --metric {metric}" for metric in ("cos", "l2", "dot")),
        "lstm",
        "lstm --adversary word-iadvt --epsilon 0.1",
        "lstm --adversary attention-iadvt",
    ],
)
def test_each_model_learns_and_scores_new_text_from_its_run(xnlp, flags):
    train, test = (write_csv(Path(f"{seed}.csv"), corpus(count, seed, noise=0)) for seed, count in enumerate((240, 30)))
    assert (
        "random word vectors"
        in xnlp("train", train, test, "-o", "run.h5", "--epochs", 5, "--model", *flags.split()).err
    )
    assert xnlp("score", "run.h5", "--format", "json").json["accuracy"] > 0.85
    assert (
        xnlp("score", "run.h5", test, "--rows", "--format", "json").json
        == xnlp("score", "run.h5", "--rows", "--format", "json").json
    )


@pytest.mark.parametrize("model", ["ngram", "cnn", "lstm"])
def test_awkward_texts_score_the_same_alone_as_in_a_batch(xnlp, texts, model):
    xnlp("train", texts[0], "-o", "run.h5", "--model", model, *(["--epochs", 1] * (model != "ngram")))
    awkward = [*HOSTILE, "rain", "goal " * 3000, "soup and bread after the match"]
    file = write_jsonl(Path("awkward.jsonl"), ({"text": text} for text in awkward))
    for row in xnlp("score", "run.h5", file, "--rows", "--format", "jsonl").lines:
        alone = xnlp("explain", "run.h5", file, "--row", row["row"], "--format", "json").json
        assert [alone["trust"], *(found["distance"] for found in alone["neighbours"])] == [
            row["trust"],
            *(found["distance"] for found in row["neighbours"]),
        ]
        assert math.isfinite(row["trust"])
    assert "more characters" in xnlp("explain", "run.h5", "--text", awkward[-2]).out


def test_several_views_and_token_explanations(xnlp, texts, monkeypatch):
    xnlp("train", *texts, "-o", "run.h5", "--model", "ngram", "--model", "lstm", "--epochs", 2)
    assert xnlp("score", "run.h5", "--format", "json").json["agreement"] is None
    agreement = xnlp("score", "run.h5", "--view", "lstm", "--format", "json").json["agreement"]
    assert (agreement["texts"], set(agreement["deletion"])) == (30, {"attention", "importance", "random"})
    assert "Kendall" in xnlp("score", "run.h5", "--view", "lstm").out
    stored = xnlp("explain", "run.h5", "--view", "lstm", "--row", 3, "--format", "json").json
    fresh = xnlp("explain", "run.h5", "--view", "lstm", "--text", stored["text"], "--format", "json").json
    assert [token["token"] for token in stored["tokens"]] == stored["text"].split()
    for name in "attention", "importance":
        weights = [token[name] for token in stored["tokens"]]
        assert (sum(weights), weights) == (
            pytest.approx(1),
            pytest.approx([token[name] for token in fresh["tokens"]], abs=1e-5),
        )
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert len(re.findall(r"\x1b\[1;7;31m\w+", xnlp("explain", "run.h5", "--view", "lstm", "--row", 3).out)) >= 2
    assert "no view 'cnn'" in xnlp.refusal("score", "run.h5", "--view", "cnn")


def test_importance_names_the_class_that_it_explains(xnlp, texts):
    run = open_run(xnlp("train", *texts, "--model", "lstm", "--epochs", 1, "--format", "json").json["path"])
    own = [run.classes[best] for best in run.split("test").views["lstm"].logits.argmax(axis=1)]
    voted = [row["predicted"] for row in xnlp("score", run.path, "--rows", "--format", "jsonl").lines]
    row = next(row for row in range(len(own)) if own[row] != voted[row])
    for file in [], texts[1:]:
        assert xnlp("explain", run.path, *file, "--row", row, "--format", "json").json["importance_for"] == own[row]
    shown = xnlp("explain", run.path, "--row", row).out
    assert f"Gradient importance for {own[row]}" in shown
    assert re.search(f"Network +{own[row]}  its own classifier disagrees", shown)


def test_tokens_outside_the_vocabulary_are_marked(xnlp, texts):
    test = write_csv(Path("new.csv"), [("", "food"), ("Rain, badminton and soup", "sport")])
    xnlp("train", texts[0], test, "-o", "run.h5", "--model", "lstm", "--epochs", 1)
    for asked in ["--row", 1], ["--text", "Rain, badminton and soup"]:
        tokens = xnlp("explain", "run.h5", *asked, "--format", "json").json["tokens"]
        assert [token["token"] for token in tokens if not token["known"]] == ["badminton"]
        assert "Read as unknown  'badminton'" in xnlp("explain", "run.h5", *asked).out


@pytest.mark.parametrize("model", ["cnn", "lstm"])
def test_text_without_spaces_trains(xnlp, model):
    endings = {"増加しました": "良い", "好調に推移した": "良い", "減少しました": "悪い", "低迷が続いた": "悪い"}
    pairs = [
        (f"{topic}は{ending}", label)
        for topic in ("売上高", "営業利益", "受注", "輸出")
        for ending, label in endings.items()
    ]
    xnlp("train", write_csv(Path("ja.csv"), pairs * 8), "-o", "run.h5", "--model", model, "--epochs", 6)
    assert (
        xnlp("explain", "run.h5", "--text", "国内の受注は減少しました", "--format", "json").json["predicted"] == "悪い"
    )


@pytest.mark.parametrize("flags", ["cnn", "lstm --adversary attention-random"])
def test_a_killed_training_resumes_to_the_same_weights(xnlp, home, flags):
    file = write_csv(Path("train.csv"), corpus(100, noise=0.8))
    command = "train", file, "--epochs", 4, "--model", *flags.split()
    assert signalled_in_epoch_2(signal.SIGKILL, *command, "-o", "resumed.h5")[0] == -signal.SIGKILL
    assert not Path("resumed.h5").exists()
    assert "resuming after epoch" in xnlp(*command, "-o", "resumed.h5").err
    assert "resuming" not in xnlp(*command, "-o", "whole.h5").err
    resumed, whole = open_run("resumed.h5"), open_run("whole.h5")
    assert [epoch.loss for epoch in resumed.manifest.views[0].curve] == [
        epoch.loss for epoch in whole.manifest.views[0].curve
    ]
    np.testing.assert_array_equal(*(run.weights(run.views[0])["embedding.weight"] for run in (resumed, whole)))
    assert (resumed.id, list((home / "checkpoints").iterdir())) == (whole.id, [])


def test_training_stops_early_and_keeps_its_best_epoch(xnlp, texts):
    stopped = xnlp("train", texts[0], "--model", "cnn", "--format", "json").json
    scores = [epoch["dev_score"] for epoch in stopped["views"][0]["curve"]]
    best = scores.index(max(scores)) + 1
    assert len(scores) == best + 5
    assert xnlp("train", texts[0], "--model", "cnn", "--epochs", best, "--format", "json").json["id"] == stopped["id"]


def test_a_loss_that_turns_nan_keeps_the_best_epoch(xnlp, texts, monkeypatch):
    epochs = iter(range(1, 99))

    def poison(objective):
        if next(epochs) == 2:
            objective.network.classifier.bias.data.fill_(torch.nan)

    monkeypatch.setattr(LstmObjective, "start_epoch", poison)
    command = "train", texts[0], "--model", "lstm", "-o", "run.h5"
    assert "NaN in epoch 2; epoch 1 is kept: repeat the command with --epochs 1" in xnlp(*command, code=1).err
    assert "resuming after epoch 1" in xnlp(*command, "--epochs", 1).err


def test_ctrl_c_says_what_is_kept(texts):
    code, said = signalled_in_epoch_2(signal.SIGINT, "train", texts[0], "--model", "lstm")
    assert (code, "epoch 1:" in said, "are kept; repeat the command to resume" in said) == (130, True, True)


def test_training_leaves_the_callers_random_state_alone(xnlp, texts):
    before = torch.get_rng_state()
    xnlp("train", texts[0], "--model", "cnn", "--epochs", 1)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("flags", ["cnn", "lstm --adversary word-iadvt"])
def test_a_model_trained_on_a_gpu_scores_alike_on_the_cpu(xnlp, texts, flags):
    xnlp("train", *texts, "-o", "run.h5", "--device", "cuda", "--epochs", 2, "--model", *flags.split())
    stored, fresh = (xnlp("score", "run.h5", *file, "--format", "json").json["mean_trust"] for file in ([], texts[1:]))
    assert stored == pytest.approx(fresh, abs=1e-5)
