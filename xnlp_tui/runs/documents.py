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


def packed(document: object) -> NDArray[np.uint8]:
    return np.frombuffer(as_json(document).encode(), np.uint8)


def unpacked(array: NDArray[Any], kind: type[Document]) -> Document:
    return from_json(array.tobytes(), kind)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(packed(parts).data).hexdigest()[:16]
