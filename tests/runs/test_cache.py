import os
import time
from pathlib import Path

import numpy as np
import pytest

from xnlp_tui.core import version
from xnlp_tui.runs import cache

SIZE = 100_000  # bytes in a result, beside which its header is small


def is_made(key, size=SIZE):
    made = []

    def make():
        made.append(key)
        return {"values": np.full(size, key, np.uint8), "nothing": None}

    assert cache.cached(key, make, lambda tree: (list(tree), tree["values"][-1])) == (["values"], key)
    return bool(made)


def old_file(path, size, age):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    os.utime(path, (time.time() - age,) * 2)
    return path


def total(home):
    return sum(path.stat().st_size for path in home.rglob("[!.]*") if path.is_file())


def test_a_result_is_made_again_only_if_it_is_damaged_or_the_code_changed(home, monkeypatch):
    assert (is_made(1), is_made(1)) == (True, False)
    (file,) = home.rglob("*.h5")
    file.write_bytes(file.read_bytes().replace(b"\1" * 50, b"\2" * 50))
    assert (is_made(1), is_made(1)) == (True, False)
    monkeypatch.setattr(cache, "code_hash", lambda: "other")
    assert is_made(1)


def test_the_hash_of_the_code_follows_only_what_shapes_results():
    hashes = [version._source_hash([Path("package")])]
    for name in "cli/main.py", "search/__pycache__/a.py", "notes.txt", "search/index.py", "search/cli/a.py":
        old_file(Path("package", name), 1, 0)
        hashes.append(version._source_hash([Path("package")]))
    old_file(Path("package/search/index.py"), 2, 0)
    hashes.append(version._source_hash([Path("package").rename("moved")]))
    assert [hashes.index(each) for each in hashes] == [0, 0, 0, 0, 4, 5, 6]


def test_a_call_looks_at_no_more_files_in_a_large_cache(home, monkeypatch):
    def looks(key):
        listed, listdir, scandir = [], os.listdir, os.scandir
        with monkeypatch.context() as patch:
            patch.setattr(os, "listdir", lambda folder: listed.extend(listdir(folder)) or listdir(folder))
            patch.setattr(os, "scandir", lambda folder: listed.extend(listdir(folder)) or scandir(folder))
            assert (is_made(key), is_made(key)) == (True, False)
        return len(listed)

    is_made(0)
    few = looks(1)
    for number in range(300):
        old_file(home / "cache" / f"{number:016x}.h5", 1, 60)
    assert looks(2) > 300  # the flat files of an earlier xnlp are filed once
    assert looks(3) == few


@pytest.mark.parametrize("tally", [None, "", "damaged" * 9, "0"])
def test_the_bound_holds_and_the_least_lately_used_go(home, monkeypatch, tally):
    monkeypatch.setattr(cache, "_MOST_BYTES", 10 * SIZE)
    old_file(home / "cache" / "flat.h5", 3 * SIZE, 90)
    embeddings = old_file(home / "cache" / "model.sqlite", SIZE, 60)
    if tally is not None:
        old_file(home / "cache" / "results" / ".bytes", 0, 0).write_text(tally)
    for key in range(1, 6):
        is_made(key)
    assert total(home) > 9 * SIZE
    old_file(embeddings, 3 * SIZE, 60)  # it grows without telling the tally
    is_made(6)
    assert not list(home.rglob("flat.h5"))
    for key in range(7, 20):
        assert (is_made(key), is_made(1), total(home) <= 10 * SIZE) == (True, False, True)
    assert (embeddings.exists(), is_made(19), is_made(2)) == (False, False, True)


def test_a_lost_tally_is_counted_again(home, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 3 * SIZE)
    for key in range(6):
        is_made(key)
        (home / "cache" / "results" / ".bytes").unlink()
        assert total(home) <= 3 * SIZE


def test_a_result_larger_than_the_bound_stays_until_the_next(home, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 3 * SIZE)
    assert (is_made(1, 4 * SIZE), is_made(1, 4 * SIZE)) == (True, False)
    old_file(next(home.rglob("*.h5")), 4 * SIZE, 60)
    assert (is_made(2), is_made(2), total(home) < 2 * SIZE) == (True, False, True)
