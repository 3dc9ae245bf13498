"""A corrected copy of a user's file, with all its columns."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from xnlp_store.atomic import replacing
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.labels import label_text
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.formats.detection import open_table
from xnlp_tui.data.reader import batches_with_roles, is_npz
from xnlp_tui.data.sample import Purpose
from xnlp_tui.data.table import Number
from xnlp_tui.data.writer import write_table

Changes = Mapping[int, str | None]  # by row: its new label, or None to drop it


def write_corrected(source: Path, reading: Reading, classes: set[str] | None, changes: Changes, output: Path) -> None:
    if is_npz(source) != is_npz(output):
        raise XnlpError(
            f"a copy of {source.name} must {'' if is_npz(source) else 'not '}be an .npz file; rename {output}"
        )
    if is_npz(source):
        _correct_npz(source, changes, output)
        return
    with open_table(source, reading) as table:

        def rows() -> Iterator[list[Any]]:
            batches = batches_with_roles(table, str(source), reading, Purpose(classes and sorted(classes)))
            records = ((record, columns.label) for records, columns in batches for record in records)
            for row, (record, column) in enumerate(records):
                cells = list(record.cells)
                if (label := changes.get(row)) and column is not None:
                    cells += [None] * (column + 1 - len(cells))
                    cells[column] = _like(cells[column], label)
                if label or row not in changes:
                    yield cells

        write_table(output, table, rows())


def _like(old: Any, label: str) -> Any:
    """In the type of the label that it replaces."""
    if isinstance(old, list):
        return [_like(old[0], label)] if old else [label]
    if isinstance(old, bool) and label in ("true", "false"):
        return label == "true"
    return Number(label) if isinstance(old, Number) and Number.PATTERN.fullmatch(label) else label


def _correct_npz(source: Path, changes: Changes, output: Path) -> None:
    try:
        with np.load(source) as archive:
            arrays = dict(archive)
    except ValueError:
        raise XnlpError(f"{source} holds Python objects, which only pickle could copy") from None
    names = {name.strip().lower(): name for name in arrays}
    count = len(arrays[names["vectors"]])
    if "labels" in names:
        labels = arrays[names["labels"]]
        values = {label_text(value).strip(): value for value in np.unique(labels).tolist()}
        listed = labels.reshape(count).tolist()
        for row, label in changes.items():
            listed[row] = values.get(label, label) if label else listed[row]
        arrays[names["labels"]] = np.array(listed).reshape(labels.shape)
    kept = np.setdiff1d(np.arange(count), [row for row, label in changes.items() if label is None])
    for name, array in arrays.items():
        arrays[name] = array[kept] if array.shape[:1] == (count,) and name != names.get("classes") else array
    with replacing(output) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
