"""Files appear whole or not at all, whatever interrupts their writer."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX, _SUFFIX = ".xnlp-", ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary file to write in place. It becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    sweep(path.parent)
    with _claimed(path.parent) as (temporary, descriptor):
        try:
            yield temporary
            os.fsync(descriptor)
            temporary.replace(path)
        except OSError as error:  # a failed write names no file, or one that the user never heard of
            if error.filename in (None, str(temporary)):
                error.filename = str(path)
            raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder for the length of the block. If the process is killed, a later sweep removes it."""
    parent.mkdir(parents=True, exist_ok=True)
    sweep(parent)
    with _claimed(parent) as (claim, _):
        claim.with_suffix("").mkdir()
        try:
            yield claim.with_suffix("")
        finally:
            shutil.rmtree(claim.with_suffix(""))


def sweep(folder: Path) -> None:
    """Remove what killed writers left. A live writer holds a lock on its file, which the system drops at its death."""
    for leftover in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), leftover.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(leftover.with_suffix(""), ignore_errors=True)  # a scratch folder, if it claimed one
            leftover.unlink()


@contextmanager
def _claimed(folder: Path) -> Iterator[tuple[Path, int]]:
    while True:
        temporary = folder / f"{_PREFIX}{secrets.token_hex(8)}{_SUFFIX}"
        with temporary.open("xb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                if temporary.exists():  # else another process swept it in the instant before the lock
                    yield temporary, file.fileno()
                    return
            finally:
                temporary.unlink(missing_ok=True)
