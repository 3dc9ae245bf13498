"""Users' files as bytes, whether or not they are compressed."""

import bz2
import gzip
import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any

from xnlp_tui.errors import XnlpError, listing

File = str | PathLike[str]

# What the decompressors raise on a damaged or cut stream.
DAMAGED = EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise XnlpError(
                f"{path} holds {len(names)} files, not one ({listing(names)}); unpack the one that you need"
            )
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with _OPENERS.get(path.suffix.lower(), partial(Path.open, mode="rb"))(path) as stream:
            yield stream
    except DAMAGED as error:
        raise XnlpError(f"{path} is damaged or cut short ({error}); copy or compress it again") from None


def content_suffix(path: Path) -> str:
    """`.csv` for `Train.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def optional_path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def check_file(path: Path) -> None:
    if not path.exists():
        raise XnlpError(f"{path} does not exist")
    if not path.is_file():
        raise XnlpError(f"{path} is {'a folder' if path.is_dir() else 'a pipe or a device'}, not a file")
