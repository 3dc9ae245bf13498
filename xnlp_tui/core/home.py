"""Where xnlp keeps what it makes."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import platformdirs

_runs_must_last = ContextVar("runs_must_last", default=False)


def home(*parts: str) -> Path:
    return Path(os.environ.get("XNLP_HOME") or platformdirs.user_data_dir("xnlp"), *parts).expanduser().absolute()


def writable_folder(*parts: str) -> Path:
    """That folder in the home, made if need be. Where it cannot be written, one that lasts as long as this process."""
    with suppress(OSError):
        (folder := home(*parts)).mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
    (folder := _temporary_home().joinpath(*parts)).mkdir(parents=True, exist_ok=True)
    return folder


def runs_folder() -> Path:
    """A program may work on a run that ends with it. The command line tells its user where a run is, so it may not."""
    return home("runs") if _runs_must_last.get() else writable_folder("runs")


@contextmanager
def lasting_runs() -> Iterator[None]:
    token = _runs_must_last.set(True)
    try:
        yield
    finally:
        _runs_must_last.reset(token)


@cache
def _temporary_home() -> Path:
    folder, owner = Path(tempfile.mkdtemp(prefix="xnlp-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # a forked child inherits this
            shutil.rmtree(folder, ignore_errors=True)

    return folder
