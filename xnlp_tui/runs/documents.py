"""Dataclasses as JSON, and JSON as an array in a stored tree."""

import hashlib
import json
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Document = TypeVar("Document")


def packed(document: object) -> NDArray[np.uint8]:
    # msgspec's own encoder refuses a lone surrogate, which a label or a path may hold.
    return np.frombuffer(json.dumps(msgspec.to_builtins(document), allow_nan=False).encode(), np.uint8)


def unpacked(array: NDArray[Any], kind: type[Document]) -> Document:
    return msgspec.convert(json.loads(array.tobytes()), kind)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(packed(parts).data).hexdigest()[:16]
