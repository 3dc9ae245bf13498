"""Kills, a full disk, races and read-only places, with real processes."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import xnlp_tui
from samples import blobs, write_npz
from xnlp_tui.auditing.decisions import Decision, Review


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_two_hundred_kills_lose_nothing():
    paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, Path(__file__).with_name("killer.py")], env=environment)
    kills, in_a_write = map(int, output.split())
    assert (kills, in_a_write > 20) == (204, True)


def test_a_full_disk_changes_nothing(xnlp):
    inputs = [write_npz(Path(f"{seed}.npz"), *blobs(300, seed=seed)) for seed in range(2)]
    review = Review(xnlp_tui.import_vectors(*inputs, output="run.h5"))
    review.decide(Decision("train", 0, "drop"))
    commands = [
        ["import", *inputs, "-o", "run.h5"],
        ["calibrate", "run.h5", "--max-error", 0.1, "-o", "policy.json"],
        ["audit", "run.h5", "--apply", review.path, "-o", "copy.npz"],
    ]
    for words in commands:
        xnlp(*words, "--force")
    before = files()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    for words in commands:
        outcome = xnlp.process(*words, "--force", preexec_fn=fill_the_disk)
        assert (outcome.code, outcome.err) == (1, f"error: {words[-1]}: File too large\n")
    assert "k = 3" in xnlp.process("score", "run.h5", "-k", 3, preexec_fn=fill_the_disk).out  # a cache is optional
    assert files() == before


def test_two_reviewers_lose_nothing_of_each_others(text_run):
    script = (
        "import sys, xnlp_tui; from xnlp_tui.auditing.decisions import Decision, Review\n"
        "review = Review(xnlp_tui.open_run('run.h5')); print(flush=True); input()\n"
        "for row in range(int(sys.argv[1]), 80, 2): review.decide(Decision('train', row, 'keep'))"
    )
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([sys.executable, "-c", script, "0"], **streams) as one,
        subprocess.Popen([sys.executable, "-c", script, "1"], **streams) as other,
    ):
        assert one.stdout.readline() == other.stdout.readline()
        for reviewer in one, other:
            reviewer.stdin.write(b"\n")
    assert sorted(each.row for each in Review(xnlp_tui.open_run(text_run)).read().decisions) == list(range(80))


def test_a_run_that_is_replaced_while_open_stays_whole(xnlp, texts, text_run):
    opened = xnlp_tui.open_run(text_run)
    before = list(xnlp_tui.score_rows(opened))
    assert xnlp.process("import", write_npz(Path("a.npz"), *blobs()), "-o", text_run, "--force").code == 0
    assert list(xnlp_tui.score_rows(opened, texts[1])) == before
    assert xnlp_tui.open_run(text_run).views == ["vectors"]


def test_a_home_that_cannot_be_written(xnlp, texts, text_run, monkeypatch):
    expected = xnlp("score", text_run, texts[1], "-k", 3).out
    monkeypatch.setenv("XNLP_HOME", "/dev/null/home")
    assert xnlp("score", text_run, texts[1], "-k", 3).out == expected
    assert "run.h5" in xnlp("info").out
    assert "not a writable folder" in xnlp.refusal("score", texts[0])
