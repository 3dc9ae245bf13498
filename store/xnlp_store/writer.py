"""Writes a tree as one file, atomically."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from xnlp_store.atomic import replacing
from xnlp_store.format import ALIGNMENT, BLOCK, PREAMBLE, VERSION, Strings, Tree, preamble


class _Metadata(io.BytesIO):
    """A file that keeps its writes as a list, so that the gaps between them take no memory."""

    def __init__(self) -> None:
        self.pieces: list[tuple[int, bytes]] = []
        self.size = 0

    def write(self, data: Any) -> int:
        self.pieces.append((self.tell(), bytes(data)))
        self.size = max(self.size, self.seek(self.tell() + len(data)))
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = self.tell() if size is None else size
        return self.size


def write(path: Path, kind: str, tree: Tree) -> None:
    """HDF5 only lays the file out, in memory. Plain writes fill it, since they fail cleanly on a full disk."""
    arrays = dict(_flattened(tree, ""))
    metadata, offsets = _layout(kind, arrays)
    with replacing(path) as temporary, temporary.open("r+b") as file:
        for offset, piece in metadata.pieces:
            file.seek(offset)
            file.write(piece)
        for name, offset in offsets.items():
            file.seek(offset)
            contents = arrays[name].reshape(-1).view(np.uint8).data
            for done in range(0, len(contents), BLOCK):
                file.write(contents[done : done + BLOCK])
        file.truncate(metadata.size)
        file.seek(PREAMBLE)
        start = preamble(kind, iter(lambda: file.read(BLOCK), b""))
        file.seek(0)
        file.write(start)


def _flattened(tree: Tree, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray):
            yield prefix + name, np.ascontiguousarray(value)
        elif value is not None:
            strings = Strings.of(value)
            yield from _flattened({"utf8": strings.utf8, "offsets": strings.offsets}, f"{prefix}{name}/")


def _layout(kind: str, arrays: Mapping[str, NDArray[Any]]) -> tuple[_Metadata, dict[str, int]]:
    """What HDF5 writes around the arrays, and where each array goes."""
    metadata, offsets = _Metadata(), {}
    alignment = {"alignment_threshold": 1, "alignment_interval": ALIGNMENT}
    with h5py.File(metadata, "w", userblock_size=PREAMBLE, **alignment) as file:
        file.attrs.update(format=np.bytes_(kind), version=VERSION)
        for name, array in arrays.items():
            creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            dataset = file.create_dataset(name, array.shape, array.dtype, dcpl=creation, fill_time="never")
            if array.size:
                offsets[name] = dataset.id.get_offset()
    return metadata, offsets
