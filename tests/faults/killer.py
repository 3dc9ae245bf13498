"""Kills a writer of each kind at random moments, and checks what it left. Prints the kills, and how many hit a write.

It runs as a process of its own, which warms every path once, so that each victim is a cheap fork.
"""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import xnlp_tui
from samples import blobs, corpus, write_csv, write_npz
from xnlp_store.reader import read
from xnlp_tui.auditing.decisions import Decision, Review
from xnlp_tui.core.events import Epoch, listening
from xnlp_tui.core.home import home
from xnlp_tui.prediction.policy import read_policy
from xnlp_tui.runs.listing import run_files

KILLS_OF_EACH = 34


def writers():
    """Each kind's write, which takes a number that rises, and its check, which takes the last one that finished.

    The kinds that need large libraries come last, since those make each fork slower.
    """
    train, test = (write_npz(Path(f"{seed}.npz"), *blobs(150, seed=seed)) for seed in range(2))
    run = xnlp_tui.import_vectors(train, test, output="run.h5")
    policy, figures = xnlp_tui.calibrate(run, max_error=0.1), xnlp_tui.evaluate(run, k=3)

    def check_runs(_):
        assert [path.name for path in run_files(Path())] == ["run.h5"]
        (opened := xnlp_tui.open_run("run.h5")).verify()
        assert opened.id == run.id

    def write_cache(_):
        shutil.rmtree(home("cache"), ignore_errors=True)
        xnlp_tui.evaluate(run, k=3)

    def check_cache(_):
        for path in home("cache").rglob("*.h5"):
            read(path, "xnlp-cache").verify()
        assert xnlp_tui.evaluate(run, k=3) == figures

    def check_policy(_):
        assert read_policy(Path("policy.json")) == policy

    yield lambda _: xnlp_tui.import_vectors(train, test, output="run.h5", force=True), check_runs
    yield write_cache, check_cache
    yield lambda _: xnlp_tui.calibrate(run, max_error=0.1, output="policy.json", force=True), check_policy

    texts = xnlp_tui.train(write_csv(Path("a.csv"), corpus(300)), output="texts.h5")
    review = Review(texts)

    def check_decisions(number):
        assert {each.row for each in review.read().decisions} >= set(range(number + 1))

    def check_export(_):
        assert Path("copy.csv").read_bytes() == Path("a.csv").read_bytes()

    yield lambda number: review.decide(Decision("train", number, "keep")), check_decisions
    yield lambda _: xnlp_tui.apply_decisions(texts, review.path, "copy.csv", force=True), check_export

    import torch

    from xnlp_tui.models.neural.checkpoint import Checkpoint

    weights = {"words": torch.ones(50_000)}

    def write_checkpoint(number):
        Checkpoint([Epoch("cnn", number, 1.0, None, 1.0)], weights, {}, weights).save(Path("a.checkpoint"))

    def check_checkpoint(number):
        assert Checkpoint.load(Path("a.checkpoint")).curve[0].number >= number

    yield write_checkpoint, check_checkpoint


def leftovers():
    return set(Path().rglob(".xnlp-*"))


def kill_one(write, first, seconds, waits_for_a_write):
    """Returns the last number whose write had finished. The seconds count from the start, or from a write's."""
    (reading, writing), before = os.pipe(), leftovers()
    if not (victim := os.fork()):
        try:
            for number in count(first):
                write(number)
                os.write(writing, b".")
        finally:
            os._exit(1)
    os.close(writing)
    deadline = time.monotonic() + 1
    while waits_for_a_write and time.monotonic() < deadline:
        with suppress(OSError):  # a folder may go while it is listed
            if leftovers() - before:
                break
    time.sleep(seconds)
    os.kill(victim, signal.SIGKILL)
    assert os.waitpid(victim, 0)[1] == signal.SIGKILL
    with os.fdopen(reading, "rb") as reports:
        return first + len(reports.read()) - 1


def main():
    kills, hits, moments = 0, 0, random.Random(0)
    for write, check in writers():
        for last in range(2):
            started = time.monotonic()
            write(last)
        seconds = time.monotonic() - started
        for turn in range(KILLS_OF_EACH):
            before = leftovers()
            delay = moments.uniform(0, 0.001 if turn % 2 else 3 * seconds)
            last = kill_one(write, last + 1, delay, waits_for_a_write=turn % 2)
            kills, hits = kills + 1, hits + bool(leftovers() - before)
            check(last)
        write(last + 1)
        assert not leftovers()
    print(kills, hits)


if __name__ == "__main__":
    with listening(lambda _: None):
        main()
