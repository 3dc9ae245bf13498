"""Arrays that may be larger than memory. A large one is a nameless file, which the system pages as memory allows."""

import errno
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from xnlp_kernels.arrays import Int64
from xnlp_store.format import Strings
from xnlp_tui.core.home import writable_folder

BLOCK_BYTES = 2 << 20
_MOST_BYTES_IN_MEMORY = 64 << 20


def room_for(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    if (size := np.dtype(dtype).itemsize * math.prod(shape)) <= _MOST_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=(folder := writable_folder())) as file:
        if shutil.disk_usage(folder).free < size:  # a mapped file would meet a full disk with SIGBUS
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def taken(array: NDArray[Any], places: Int64) -> NDArray[Any]:
    return np.take(array, places, axis=0, out=room_for((len(places), *array.shape[1:]), array.dtype), mode="clip")


def end_to_end(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0]
    return np.concatenate(arrays, out=room_for((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype))


class Spool:
    """Collects an array whose length is not known beforehand."""

    def __init__(self) -> None:
        self._parts: list[NDArray[Any]] = []
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, part: NDArray[Any]) -> None:
        self._parts.append(np.ascontiguousarray(part))
        self._size += part.nbytes
        if self._size > _MOST_BYTES_IN_MEMORY:
            self._file = self._file or tempfile.TemporaryFile(dir=writable_folder())  # noqa: SIM115, `whole` closes it
            self._file.writelines(each.data for each in self._parts)
            self._parts = [part[:0].copy()]

    def whole(self) -> NDArray[Any]:
        if self._file is None:
            return np.concatenate(self._parts)
        with self._file as file:
            file.flush()
            return np.asarray(np.memmap(file, self._parts[0].dtype, "r")).reshape(-1, *self._parts[0].shape[1:])


class TextSpool:
    def __init__(self) -> None:
        self._utf8, self._lengths = Spool(), [np.zeros(1, np.int64)]

    def add(self, texts: Iterable[str]) -> None:
        strings = Strings.of(texts)
        self._utf8.add(strings.utf8[strings.offsets[0] : strings.offsets[-1]])
        self._lengths.append(np.diff(strings.offsets))

    def whole(self) -> Strings:
        return Strings(self._utf8.whole(), np.concatenate(self._lengths).cumsum())
