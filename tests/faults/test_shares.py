"""File systems that are not a local disk, and a home that cannot be written."""

import errno
import fcntl
import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from xnlp_store import locks
from xnlp_store.atomic import replacing, scratch_folder, sweep, write_text
from xnlp_tui.core import spool
from xnlp_tui.core.documents import write_document
from xnlp_tui.core.errors import XnlpError, describe
from xnlp_tui.jobs import job as jobs
from xnlp_tui.jobs.request import Request

FLOCK = fcntl.flock


def names():
    return [path.name for path in Path().iterdir()]


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def flock_on_nfs(file, kind):
    unfit = os.O_WRONLY if kind & fcntl.LOCK_SH else os.O_RDONLY
    if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == unfit:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    FLOCK(file, kind)


@pytest.fixture(params=["local", "nfs", "ENOLCK", "ENOTSUP", "ENOSYS"])
def share(request, monkeypatch):
    """The last three have no locks and no hard links, and cannot flush a folder."""
    if request.param == "nfs":
        monkeypatch.setattr(fcntl, "flock", flock_on_nfs)
    elif request.param != "local":
        fail, fsync = failing(getattr(errno, request.param)), os.fsync
        monkeypatch.setattr(fcntl, "flock", fail)
        monkeypatch.setattr(os, "link", fail)
        monkeypatch.setattr(os, "fsync", lambda file: fail() if stat.S_ISDIR(os.fstat(file).st_mode) else fsync(file))


def test_a_write_succeeds_and_nothing_live_is_swept(share, monkeypatch):
    with replacing(Path("a")) as temporary, scratch_folder(Path()) as scratch:
        temporary.write_text("mine")
        sweep(Path())
        with monkeypatch.context() as patch:  # as the server sees it
            patch.setattr(fcntl, "flock", FLOCK)
            sweep(Path())
        assert scratch.is_dir()
    assert (names(), Path("a").read_text()) == (["a"], "mine")


def test_an_old_leftover_is_swept(share):
    for name in ".xnlp-0.partial", ".xnlp-0":
        Path(name).write_text("unlocked")
        os.utime(name, (0, 0))
    sweep(Path())
    assert names() == []


def test_the_second_writer_of_a_path_is_refused(share):
    with pytest.raises(FileExistsError) as refusal, replacing(Path("a"), overwrite=False):
        write_text(Path("a"), "first", overwrite=False)
    assert describe(refusal.value) == "a already exists; choose another name, or replace it with --force"
    with pytest.raises(FileExistsError):
        write_document(Path("a"), "third", overwrite=False)
    assert (names(), Path("a").read_text()) == (["a"], "first")


def test_changes_take_turns(share):
    def add_one(_):
        with locks.locked(file):
            count = int(file.read_text())
            time.sleep(0.001)
            file.write_text(str(count + 1))

    (file := Path("a" * 255)).write_text("0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(24)))
    assert (names(), file.read_text()) == ([file.name], "24")


def test_the_turn_of_a_killed_process_ends(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    monkeypatch.setattr(locks, "_LONGEST_TURN", 0.05)
    Path(".a.turn").touch()
    started = time.monotonic()
    with locks.locked(Path("a")):
        assert time.monotonic() - started > 0.05
    assert names() == []


def test_a_job_is_seen_to_live_and_to_die(share, monkeypatch):
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: start(["sleep", "90"], **options))
    job = jobs.submit(Request(None))
    try:
        assert job.status().state == "queued"
        with pytest.raises(XnlpError, match="already under way"):
            job._launch(job.order())
    finally:
        os.kill(job.process().pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while job.is_alive() and time.monotonic() < deadline:
        time.sleep(0.005)
    assert job.status().state == "failed"
    job.resume()
    job.cancel()
    assert job.status().state == "cancelled"


def test_without_locks_a_job_runs_and_its_heartbeat_shows_it_elsewhere(monkeypatch, texts, xnlp):
    script = (
        "import errno, fcntl, runpy\n"
        "def flock(*_): raise OSError(errno.ENOLCK, 'No locks available')\n"
        "fcntl.flock = flock; runpy.run_module('xnlp_tui.jobs.runner', run_name='__main__')"
    )
    start = subprocess.Popen
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda words, **rest: start([words[0], "-c", script, words[-1]], **rest))
        xnlp("train", texts[0], "--detach")
    job = jobs.find_job(1)
    launched = (job.folder / "heartbeat").stat().st_mtime_ns
    deadline = time.monotonic() + 90
    while job.is_alive() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert (job.status().state, (job.folder / "heartbeat").stat().st_mtime_ns > launched) == ("done", True)
    write_document(job.folder / "process.json", jobs.Process("another machine", job.process().pid, 0))
    assert job.is_alive()
    os.utime(job.folder / "heartbeat", (0, 0))
    assert not job.is_alive()


def test_spools_work_without_a_home(monkeypatch):
    monkeypatch.setenv("XNLP_HOME", "/dev/null/home")
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 10)
    numbers, collected = np.arange(20), spool.Spool()
    collected.add(numbers)
    assert spool.end_to_end([collected.whole(), numbers]).tolist() == [*range(20)] * 2


def test_the_stand_in_for_a_home_lasts_as_long_as_its_process(tmp_path):
    script = (
        "import os, sys; from xnlp_tui.core.home import writable_folder\n"
        "writable_folder('runs').joinpath('a').touch()\n"
        "os.wait() if os.fork() else sys.exit()\n"
        "print(*writable_folder('runs').iterdir())"
    )
    environment = os.environ | {"XNLP_HOME": "/dev/null/home", "TMPDIR": str(tmp_path)}
    file = Path(subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip())
    assert (file.parts[-2:], file.parents[2], names()) == (("runs", "a"), tmp_path, [])
