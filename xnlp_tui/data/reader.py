"""The one reader: any supported file, or standard input, to batches of rows."""

import sys
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import numpy as np

from xnlp_tui.data.cells import Cells
from xnlp_tui.data.columns import ColumnFinder, Columns
from xnlp_tui.data.delimited import read_delimited
from xnlp_tui.data.headings import ROLES, plain
from xnlp_tui.data.json_rows import table_of_json, values_of_array, values_of_lines
from xnlp_tui.data.npz import read_npz
from xnlp_tui.data.rows import Reading, Rows, joined
from xnlp_tui.data.table import SAMPLE, Table
from xnlp_tui.data.text_file import TextFile, decoded, lines_of
from xnlp_tui.errors import XnlpError
from xnlp_tui.events import listening, notice, progress
from xnlp_tui.files import check_file, content_suffix
from xnlp_tui.search.checks import check_widths

STANDARD_INPUT = Path("-")


def read_rows(path: Path, reading: Reading, classes: Collection[str] | None = None) -> Rows:
    """`classes` are those of the run that the rows are queries for. Without them, the file must have labels."""
    batches = []
    with progress(f"Reading {path.name}") as advance:
        for batch in read_batches(path, reading, classes):
            batches.append(batch)
            advance(len(batch))
    return joined(batches)


def read_batches(path: Path, reading: Reading, classes: Collection[str] | None = None) -> Generator[Rows]:
    source = "standard input" if path == STANDARD_INPUT else str(path)
    if path != STANDARD_INPUT:
        check_file(path)
    is_npz = path.suffix.lower() == ".npz"
    for rows in [read_npz(path)] if is_npz else _table_batches(path, source, reading, classes):
        _check_probabilities(rows)
        yield rows


def holds_vectors(path: Path, reading: Reading) -> bool:
    if path.suffix.lower() == ".npz":
        return True
    with listening(lambda _: None), open_table(path, str(path), reading) as table:
        next(table.records, None)
        return reading.text_column is None and any(ROLES.get(plain(heading)) == "vector" for heading in table.headings)


@contextmanager
def open_table(path: Path, source: str, reading: Reading) -> Iterator[Table]:
    if path == STANDARD_INPUT:
        with decoded(sys.stdin.buffer, reading.encoding or "utf-8", source) as text:
            yield table_of_json(values_of_lines(lines_of(text, source), source), source)
        return
    file = TextFile(path, reading.encoding)
    with file.open() as text:
        opening = "".join(text.read(4096).removeprefix("\ufeff").split())
    is_json = content_suffix(path) in (".json", ".jsonl", ".ndjson")
    if opening.startswith("[{" if not is_json else "["):
        with file.open() as text:
            yield table_of_json(values_of_array(text, source), source)
    elif is_json or opening.startswith('{"'):
        yield table_of_json(values_of_lines(file.lines(), source), source)
    else:
        yield read_delimited(file, {plain(flag) for flag in astuple(reading)[:3] if flag and not flag.isdigit()})


def _table_batches(path: Path, source: str, reading: Reading, classes: Collection[str] | None) -> Iterator[Rows]:
    count, headings_seen, columns, width = 0, 0, None, 0
    with open_table(path, source, reading) as table:
        while records := list(islice(table.records, SAMPLE)):
            if columns is None or len(table.headings) > headings_seen:
                finder, headings_seen = ColumnFinder(source, table.headings, records, classes), len(table.headings)
                found = finder.find(reading)
                if columns is None and (surprise := finder.surprises(found, reading)):
                    notice(surprise)
                columns = _unchanged(columns, found, f"{source}, near line {records[-1].line:,}")
            rows = Cells(source, records).rows(columns, count)
            if rows.vectors is not None:
                width = width or rows.vectors.shape[1]
                check_widths(f"{source}, line {records[0].line:,}", rows.vectors.shape[1], "the first row", width)
            count += len(rows)
            yield rows
    if not count:
        raise XnlpError(f"{source} has no rows")


def _unchanged(earlier: Columns | None, later: Columns, place: str) -> Columns:
    """Later JSON records may bring a label, a prediction or an id that the first ones lacked, but nothing else."""
    if earlier is None:
        return later
    optional = {role: getattr(later, role) for role in ("label", "predicted", "id") if getattr(earlier, role) is None}
    if earlier._replace(**optional) != later:
        raise XnlpError(f"{place} has other keys than the rows before it; give every row the same keys")
    return later


def _check_probabilities(rows: Rows) -> None:
    if rows.probabilities is not None:
        values = rows.probabilities.values
        if len(wrong := np.argwhere(~((values >= 0) & (values <= 1 + 1e-6)))):
            raise XnlpError(
                f"{rows.source}, row {rows.numbers[wrong[0, 0]]:,} has the probability {values[tuple(wrong[0])]:g}; "
                "each must be from 0 to 1, so put logits through a softmax first"
            )
