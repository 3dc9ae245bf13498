"""Dataclasses as JSON: printed, in a file, or as an array in a stored tree."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from xnlp_store.atomic import write_text
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.files import check_file

_VERSION, _LARGEST = 1, 256 << 20

Document = TypeVar("Document")


def as_json(document: object, indent: int | None = None) -> str:
    """Strict, and in ASCII, so that any text survives exactly and none can drive a terminal."""
    # msgspec's own encoder refuses a lone surrogate, which a label or a path may hold.
    return json.dumps(msgspec.to_builtins(document, enc_hook=os.fspath), indent=indent, allow_nan=False)


def from_json(text: str | bytes, kind: type[Document]) -> Document:
    return msgspec.convert(json.loads(text), kind, dec_hook=lambda _, path: Path(path))


def write_document(path: Path, document: object) -> None:
    write_text(path, as_json(document, indent=2) + "\n")


def read_document(path: Path, kind: type[Document]) -> Document:
    return from_json(path.read_bytes(), kind)


def read_users_document(path: Path, kind: type[Document], name: str) -> Document:
    """One that states its format and version, and that may have been edited or mixed up."""
    check_file(path)
    try:
        with path.open("rb") as file:
            stated = json.loads(file.read(_LARGEST))
    except json.JSONDecodeError as error:
        raise XnlpError(f"{path} is not a whole {name} file: line {error.lineno:,} is not valid JSON") from None
    except (ValueError, RecursionError):
        stated = None
    if not isinstance(stated, dict) or stated.get("format") != name:
        raise XnlpError(f"{path} is not a whole {name} file")
    if isinstance(version := stated.get("version"), int) and version > _VERSION:
        raise XnlpError(f"{path} has the newer format {version}, and this xnlp reads up to {_VERSION}; upgrade xnlp")
    try:
        return msgspec.convert(stated, kind)
    except (msgspec.ValidationError, ValueError) as error:
        raise XnlpError(f"{path} is damaged ({error})") from None


def packed(document: object) -> NDArray[np.uint8]:
    return np.frombuffer(as_json(document).encode(), np.uint8)


def unpacked(array: NDArray[Any], kind: type[Document]) -> Document:
    return from_json(array.tobytes(), kind)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(packed(parts).data).hexdigest()[:16]
