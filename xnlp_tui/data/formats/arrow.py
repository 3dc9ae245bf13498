"""Parquet and Arrow files, and Hugging Face datasets that are made of them, with their class names."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.data.table import Record, Table, typed_cell
from xnlp_tui.data.text_file import LONGEST_LINE, too_long

_ROWS_AT_ONCE = 256


def read_arrow(paths: Sequence[Path]) -> Table:
    headings: list[str] = []

    def records() -> Iterator[Record]:
        count = 0
        for path in paths:
            try:
                for schema, batch in _batches(path):
                    if headings not in ([], schema.names):
                        raise XnlpError(f"{path} has other columns than the files before it")
                    headings[:], classes = schema.names, _class_names(schema)
                    columns = [
                        _cells(column, classes.get(name)) for name, column in zip(headings, batch.columns, strict=True)
                    ]
                    yield from (Record(count + row, cells) for row, cells in enumerate(zip(*columns, strict=True)))
                    count += len(batch)
            except (pa.ArrowException, OSError, ValueError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise XnlpError(f"{path} is not a whole Parquet or Arrow file ({cause}); save it again") from None

    return Table(headings, records(), [], unit="row")


def _batches(path: Path) -> Iterator[tuple[Any, Any]]:
    with path.open("rb") as file:
        magic = file.read(6)
        file.seek(0)
        if path.suffix.lower() in (".arrow", ".feather"):
            whole = pa.ipc.open_file(file) if magic == b"ARROW1" else None
            for batch in map(whole.get_batch, range(whole.num_record_batches)) if whole else pa.ipc.open_stream(file):
                yield from (
                    (batch.schema, batch[start : start + _ROWS_AT_ONCE])
                    for start in range(0, len(batch), _ROWS_AT_ONCE)
                )
            return
        reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        for number in range(reader.num_row_groups):
            if (group := reader.metadata.row_group(number)).total_byte_size > LONGEST_LINE * max(1, group.num_rows):
                raise too_long(f"a row of {path}")
            yield from ((reader.schema_arrow, batch) for batch in reader.iter_batches(_ROWS_AT_ONCE, [number]))


def _class_names(schema: Any) -> dict[str, list[str]]:
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        name: each["names"]
        for name, each in features.items()
        if isinstance(each, dict) and each.get("_type") == "ClassLabel" and each.get("names")
    }


def _cells(column: Any, classes: list[str] | None) -> Sequence[Any]:
    if classes is not None:  # -1 is a dataset's word for no label
        return [classes[code] if code in range(len(classes)) else None for code in column.to_pylist()]
    if hasattr(column.type, "value_field") and pa.types.is_floating(column.type.value_type):
        return list(column.to_numpy(zero_copy_only=False))  # far quicker than lists of floats
    return list(map(typed_cell, column.to_pylist()))
