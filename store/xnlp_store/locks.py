"""Locks between processes, on a local disk, on NFS, and on a share that has none."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import IO

_NO_LOCKS = errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS
_LONGEST_TURN = 10  # seconds


class Lock(Enum):
    HELD = auto()
    BUSY = auto()
    UNSUPPORTED = auto()


def open_lock(path: Path) -> IO[bytes]:
    """NFS grants a shared lock only to a reader, and an exclusive one only to a writer. Closing it unlocks it."""
    return path.open("a+b", buffering=0)


def take(file: IO[bytes], *, shared: bool = False, wait: bool = False) -> Lock:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):  # SMB gives the second
        return Lock.BUSY
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        return Lock.UNSUPPORTED
    return Lock.HELD


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Processes take turns at a brief change to `path`, which need not exist. It leaves no file, and does not nest."""
    beside = path.with_name(f".{path.name[:50]}.lock")  # a name has at most 255 bytes
    while True:
        with open_lock(beside) as file:
            if take(file, wait=True) is not Lock.HELD:
                break
            if _is_at(file, beside):  # else the last holder removed it while we waited
                try:
                    yield
                finally:
                    beside.unlink(missing_ok=True)
                return
    with suppress(OSError):
        beside.unlink()
    with _marked(beside.with_suffix(".turn")):
        yield


def _is_at(file: IO[bytes], path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False


@contextmanager
def _marked(marker: Path) -> Iterator[None]:
    """Without locks, whoever makes the marker has the turn. One that outlasts any turn is a killed process's."""
    seen, since = None, 0.0
    while True:
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            break
        with suppress(FileNotFoundError):
            if (made := marker.stat().st_mtime_ns) != seen:  # the server's clock is not ours
                seen, since = made, time.monotonic()
            elif time.monotonic() - since > _LONGEST_TURN:
                marker.unlink()
        time.sleep(0.01)
    try:
        yield
    finally:
        marker.unlink(missing_ok=True)
