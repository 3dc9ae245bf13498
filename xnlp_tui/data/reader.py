"""The one reader: any supported file, or standard input, to batches of rows."""

import sys
from collections.abc import Callable, Collection, Generator, Iterator
from pathlib import Path

import numpy as np

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import listening, notice, progress
from xnlp_tui.core.files import check_input
from xnlp_tui.core.rows import Reading, Rows, joined
from xnlp_tui.data.cells import Cells
from xnlp_tui.data.columns import ColumnFinder, Columns
from xnlp_tui.data.formats.detection import open_table
from xnlp_tui.data.formats.json_records import table_of_json, values_of_lines
from xnlp_tui.data.formats.npz import read_npz
from xnlp_tui.data.headings import ROLES, plain
from xnlp_tui.data.stdin import Arrivals
from xnlp_tui.data.table import SAMPLE, Record, Table
from xnlp_tui.search.checks import check_widths

STANDARD_INPUT = Path("-")


def read_rows(path: Path, reading: Reading, classes: Collection[str] | None = None) -> Rows:
    """`classes` are those of the run that the rows are queries for. Without them, the file must have labels."""

    def counted_batches() -> Iterator[Rows]:
        with progress(f"Reading {path.name}") as advance:
            for batch in read_batches(path, reading, classes):
                yield batch
                advance(len(batch))

    return joined(counted_batches())


def read_batches(
    path: Path, reading: Reading, classes: Collection[str] | None = None, is_live: bool = False
) -> Generator[Rows, None, None]:
    """Live input never holds a row back while it waits for the next."""
    if path == STANDARD_INPUT:
        source = "standard input"
        lines = Arrivals(sys.stdin.buffer, reading.encoding or "utf-8", source)
        table = table_of_json(values_of_lines(iter(lines), source), source)
        yield from _rows_of(table, source, reading, classes, lambda: is_live and lines.is_dry)
        return
    check_input(path)
    if is_npz(path):
        yield _with_sound_probabilities(read_npz(path))
    else:
        with open_table(path, reading) as table:
            yield from _rows_of(table, str(path), reading, classes)


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def holds_vectors(path: Path, reading: Reading) -> bool:
    if is_npz(path):
        return True
    with listening(lambda _: None), open_table(path, reading) as table:
        next(table.records, None)
        return reading.text_column is None and any(ROLES.get(plain(heading)) == "vector" for heading in table.headings)


def batches_with_roles(
    table: Table,
    source: str,
    reading: Reading,
    classes: Collection[str] | None,
    is_due: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[list[Record], Columns]]:
    """Batches of records, each with the roles of its columns."""
    headings_seen, columns = 0, None
    while records := _next_batch(table, is_due):
        if columns is None or len(table.headings) > headings_seen:
            finder, headings_seen = ColumnFinder(source, table.headings, records, classes), len(table.headings)
            found = finder.find(reading)
            if columns is None and (surprise := finder.surprises(found, reading)):
                notice(surprise)
            columns = _unchanged(columns, found, f"{source}, near line {records[-1].line:,}")
        yield records, columns
    if columns is None:
        raise XnlpError(f"{source} has no rows")


def _next_batch(table: Table, is_due: Callable[[], bool]) -> list[Record]:
    records = []
    for record in table.records:
        records.append(record)
        if len(records) == SAMPLE or is_due():
            break
    return records


def _rows_of(
    table: Table,
    source: str,
    reading: Reading,
    classes: Collection[str] | None,
    is_due: Callable[[], bool] = lambda: False,
) -> Iterator[Rows]:
    count = width = 0
    for records, columns in batches_with_roles(table, source, reading, classes, is_due):
        rows = Cells(source, records, table.unit).rows(columns, count)
        if rows.vectors is not None:
            width = width or rows.vectors.shape[1]
            check_widths(f"{source}, {table.unit} {records[0].line:,}", rows.vectors.shape[1], "the first row", width)
        count += len(rows)
        yield _with_sound_probabilities(rows)


def _unchanged(earlier: Columns | None, later: Columns, place: str) -> Columns:
    """Later JSON records may bring a label, a prediction or an id that the first ones lacked, but nothing else."""
    if earlier is None:
        return later
    optional = {role: getattr(later, role) for role in ("label", "predicted", "id") if getattr(earlier, role) is None}
    if earlier._replace(**optional) != later:
        raise XnlpError(f"{place} has other keys than the rows before it; give every row the same keys")
    return later


def _with_sound_probabilities(rows: Rows) -> Rows:
    if rows.probabilities is not None:
        values = rows.probabilities.values
        if len(wrong := np.argwhere(~((values >= 0) & (values <= 1 + 1e-6)))):
            raise XnlpError(
                f"{rows.source}, row {rows.numbers[wrong[0, 0]]:,} has the probability {values[tuple(wrong[0])]:g}; "
                "each must be from 0 to 1, so put logits through a softmax first"
            )
    return rows
