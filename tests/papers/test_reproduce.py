import gzip
import json
import os
import pickle
from dataclasses import dataclass
from pathlib import Path

import pytest

from samples import corpus
from xnlp_tui.papers import grid
from xnlp_tui.papers.attention_tasks import load_task, own_words

LABELS = {
    "20news": ["rec.sport.baseball", "rec.sport.hockey", "sci.med"],
    "sst2": ["negative", "positive", "positive"],
    "imdb": ["negative", "positive", "positive"],
    "agnews": ["World", "Business", "Sports"],
}


@pytest.fixture
def data(home):
    for name, labels in LABELS.items():
        (home / "data" / name).mkdir(parents=True)
        for seed, split in enumerate(("train", "dev", "test")):
            records = (
                {"text": f"{text} and so on", "label": labels[row % 3]}
                for row, (text, _) in enumerate(corpus(36, seed))
            )
            (home / "data" / name / f"{split}.jsonl.gz").write_bytes(
                gzip.compress("\n".join(map(json.dumps, records)).encode())
            )


@pytest.mark.parametrize(("paper", "cells", "published"), [("trust", 4, "0.754"), ("attention", 36, "82.2")])
def test_a_paper_from_one_command_which_resumes(xnlp, data, monkeypatch, paper, cells, published):
    # The cells travel as they would to a worker, and run here, where torch is already loaded.
    run = grid._run
    monkeypatch.setattr(grid, "thread_count", lambda: 1)
    monkeypatch.setattr(grid, "_run", lambda *arguments: run(*pickle.loads(pickle.dumps(arguments))))
    first = xnlp("reproduce", paper, "--quick", "-o", "out")
    assert (published in first.out, "held" in first.out, "random word vectors" in first.err) == (True, True, True)
    page, pictures = Path(f"out/{paper}.md").read_text(encoding="utf-8"), list(Path("out").glob("*.png"))
    assert [f"]({path.name})" in page and path.read_bytes().startswith(b"\x89PNG") for path in pictures] == [True, True]
    lost, damaged, *kept = Path("out").glob("cells-*/*")
    times = [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:50])
    assert xnlp("reproduce", paper, "--quick", "-o", "out").out == first.out
    assert (len(kept) + 2, [path.stat().st_mtime_ns for path in kept], lost.exists()) == (cells, times, True)


def test_cells_run_in_workers_that_follow_the_folder_and_the_code(monkeypatch, tmp_path):
    @dataclass
    class Cell:
        name: str
        cost: int = 1

        def run(self, setup, checkpoint):
            return os.getpid(), (setup.data / "text").read_text()

    def results():
        cells = [Cell("a"), Cell("b")]
        return grid.Grid(grid.Setup(Path(), None, True, "cpu"), Path("out"), []).results("Cells", cells, tuple)

    monkeypatch.setattr(grid, "thread_count", lambda: 2)
    for name in "first", "second":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("text").write_text(name)
        assert [(process != os.getpid(), text) for process, text in results()] == [(True, name)] * 2
    Path("text").write_text("changed")
    assert results()[0][1] == "second"
    monkeypatch.setattr(grid, "code_hash", lambda: "other")
    assert results()[0][1] == "changed"


def test_missing_data_names_the_command_that_gets_it(xnlp):
    assert "xnlp fetch 20news" in xnlp.refusal("reproduce", "trust")
    assert "xnlp fetch sst2 imdb 20news agnews" in xnlp.refusal("reproduce", "attention")


def test_an_output_that_is_a_file_is_refused_before_any_training(xnlp, data):
    Path("taken").write_text("mine")
    assert "Not a directory" in xnlp.refusal("reproduce", "trust", "-o", "taken")
    assert Path("taken").read_text() == "mine"


def test_a_post_loses_its_quotes_and_its_signature():
    assert own_words("In article 1, A writes:\n> theirs\nmine\n\nalso mine\n--\nA. Poster\n") == "mine\n\nalso mine"


@pytest.mark.parametrize(("task", "published"), [("SST", [6356, 822, 1726]), ("20News", [1145, 285, 357])])
def test_the_tasks_have_the_papers_sizes(public_data, task, published):
    assert [len(split.texts) for split in load_task(task, public_data, False)] == pytest.approx(published, rel=0.01)
