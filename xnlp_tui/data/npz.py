"""`.npz` files of vectors, read in blocks and without pickle."""

import errno
import json
import math
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32
from xnlp_tui.data.rows import Probabilities, Rows, no_labels
from xnlp_tui.errors import XnlpError, listing
from xnlp_tui.events import progress
from xnlp_tui.files import DAMAGED
from xnlp_tui.home import home
from xnlp_tui.labels import Labels, label_text, natural_order
from xnlp_tui.search.checks import check_shape, refuse_non_finite

_BLOCK_BYTES = 16 << 20
_MOST_BYTES_IN_MEMORY = 256 << 20


def read_npz(path: Path) -> Rows:
    try:
        with zipfile.ZipFile(path) as archive:
            return _Archive(archive, str(path)).rows()
    except (*DAMAGED, ValueError) as error:
        raise XnlpError(f"{path} is not a whole .npz file ({error}); save it again with numpy.savez") from None


class _Archive:
    def __init__(self, archive: zipfile.ZipFile, source: str) -> None:
        self._archive, self._source = archive, source
        self._members = {name.removesuffix(".npy").strip().lower(): name for name in archive.namelist()}

    def rows(self) -> Rows:
        if "vectors" not in self._members:
            raise XnlpError(
                f"{self._source} has no array 'vectors', only {listing(self._members) or 'nothing'}; "
                "save it as numpy.savez(path, vectors=…, labels=…)"
            )
        vectors = self._vectors()
        count = len(vectors)
        labels, predicted, texts, ids = (self._column(name, count) for name in ("labels", "predicted", "texts", "ids"))
        return Rows(
            self._source,
            np.arange(count),
            no_labels(count) if labels is None else Labels.of(map(label_text, labels)),
            no_labels(count) if predicted is None else Labels.of(map(label_text, predicted)),
            None if texts is None else [label_text(text) for text in texts],
            None if ids is None else [json.dumps(value if type(value) is int else label_text(value)) for value in ids],
            vectors,
            self._probabilities(count),
        )

    @contextmanager
    def _open(self, name: str) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype[Any]]]:
        with self._archive.open(self._members[name]) as stream:
            read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            shape, fortran, dtype = read_header(stream)
            if dtype.hasobject:
                kind = "float" if name in ("vectors", "probabilities") else "str"
                raise XnlpError(
                    f"{self._source}: {name!r} holds Python objects, which only pickle can read; "
                    f"save it as numpy.array({name}, dtype={kind})"
                )
            if math.prod(shape) * dtype.itemsize > self._archive.getinfo(self._members[name]).file_size:
                raise EOFError(f"{name!r} is shorter than its shape says")
            yield stream, shape, fortran, dtype

    def _vectors(self) -> Float32:
        with self._open("vectors") as (stream, shape, fortran, dtype):
            check_shape(shape, dtype, self._source)
            vectors = _room_for(shape)
            lines = vectors.T if fortran else vectors
            step = max(1, _BLOCK_BYTES // (lines.shape[1] * dtype.itemsize))
            with progress(f"Reading {Path(self._source).name}", len(lines)) as advance, np.errstate(over="ignore"):
                for start in range(0, len(lines), step):
                    block = lines[start : start + step]
                    block[:] = np.frombuffer(stream.read(block.size * dtype.itemsize), dtype).reshape(block.shape)
                    advance(len(block))
        blocks = np.array_split(vectors, 1 + vectors.nbytes // _BLOCK_BYTES)
        refuse_non_finite(np.concatenate([np.isfinite(block).all(axis=1) for block in blocks]), self._source)
        return vectors

    def _array(self, name: str, count: int, counted_by: str = "rows of vectors") -> NDArray[Any]:
        with self._open(name) as (stream, shape, fortran, dtype):
            if shape[:1] != (count,):
                raise XnlpError(f"{self._source} has {count:,} {counted_by} but {name!r} has the shape {shape}")
            return np.frombuffer(stream.read(), dtype).reshape(shape, order="F" if fortran else "C")

    def _column(self, name: str, count: int, counted_by: str = "rows of vectors") -> list[Any] | None:
        if name not in self._members:
            return None
        if (array := self._array(name, count, counted_by)).size != count:
            raise XnlpError(
                f"{self._source}: {name!r} has the shape {array.shape}, not one value a row; "
                "multi-label data is not supported, and one-hot labels need argmax(axis=1)"
            )
        return list(array.reshape(count).tolist())

    def _probabilities(self, count: int) -> Probabilities | None:
        if "probabilities" not in self._members:
            return None
        values = self._array("probabilities", count)
        if values.ndim != 2 or values.dtype.kind not in "fiub":
            raise XnlpError(f"{self._source}: 'probabilities' must be numbers of the shape (rows, classes)")
        if (given := self._column("classes", values.shape[1], "columns of probabilities")) is None:
            raise XnlpError(f"{self._source} has 'probabilities' but no 'classes' to name its columns; add that array")
        classes = [label_text(label).strip() for label in given]
        if len(set(classes) - {""}) < len(classes):
            raise XnlpError(f"{self._source}: 'classes' must name each column once, not {listing(classes)}")
        order = sorted(range(len(classes)), key=lambda column: natural_order(classes[column]))
        return Probabilities([classes[column] for column in order], values[:, order].astype(np.float64))


def _room_for(shape: tuple[int, ...]) -> Float32:
    """Large arrays go to a nameless file, which the system pages as memory allows."""
    if 4 * math.prod(shape) <= _MOST_BYTES_IN_MEMORY:
        return np.empty(shape, np.float32)
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home()) as file:
        if shutil.disk_usage(home()).free < 4 * math.prod(shape):  # a mapped file would meet a full disk with SIGBUS
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(home()))
        return np.memmap(file, np.float32, "w+", shape=shape)
