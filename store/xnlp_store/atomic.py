"""Files appear whole or not at all, whatever interrupts their writer."""

import fcntl
import os
import secrets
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
        yield temporary
        os.fsync(descriptor)
        temporary.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def sweep(folder: Path) -> None:
    """Remove what killed writers left. A live writer holds a lock on its file, which the system drops at its death."""
    for leftover in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), leftover.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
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
