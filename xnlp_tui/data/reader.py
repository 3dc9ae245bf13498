"""The one reader. A format gives a table, its columns get roles, its cells become rows, and those are checked."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import listening, progress
from xnlp_tui.core.files import check_input
from xnlp_tui.core.labels import natural_order
from xnlp_tui.core.rows import Reading, Rows, joined, no_labels
from xnlp_tui.data.cells import Cells
from xnlp_tui.data.checks import checked, with_texts
from xnlp_tui.data.columns import find_columns
from xnlp_tui.data.formats.detection import open_table
from xnlp_tui.data.formats.json_records import table_of_json, values_of_lines
from xnlp_tui.data.formats.npz import read_npz
from xnlp_tui.data.headings import USUAL, plain
from xnlp_tui.data.in_memory import SOURCE, Data, plain_texts, table_of_data
from xnlp_tui.data.sample import Purpose, Sample
from xnlp_tui.data.stdin import STDIN_SOURCE, BadLine, Stream, decoded, line_batches
from xnlp_tui.data.table import SAMPLE, Columns, Record, Table
from xnlp_tui.search.checks import check_widths

STANDARD_INPUT = Path("-")

_FEW_ROWS = 20  # from Python: too few to show that a column is empty or spelt otherwise


def read_rows(
    data: Data,
    reading: Reading,
    classes: Collection[str] | None = None,
    *,
    several: bool = False,
    ignore_vectors: bool = False,
    trained: Reading | None = None,
    label_heading: str | None = None,
) -> Rows:
    """From a path, or from Python, in which case no disk is touched.

    `classes` are those of the run that the rows are queries for, and `several` says that it is multi-label. Without
    them, the rows must have labels. With `ignore_vectors`, vectors beside texts are left unread, and a note says so.
    The columns of texts and labels that `trained` names keep those roles, where the rows have them. Failing
    that and the usual headings, the labels are under the training file's `label_heading`.
    """
    purpose = Purpose(in_order(classes), several, ignore_vectors, False, trained or Reading(), label_heading)
    return _read(data, reading, purpose)


def read_additions(
    path: Path, reading: Reading, classes: Collection[str], several: bool, label_heading: str | None
) -> Rows:
    """More texts to train on. They are read as queries are, but all their labels may be new."""
    purpose = Purpose(in_order(classes), several, True, label_heading=label_heading, adds_classes=True)
    return _read(path, reading, purpose)


def read_predictions(
    data: Data, reading: Reading, classes: Collection[str] | None = None, several: bool = False
) -> Rows:
    """Labels are optional, and so are texts. `classes` are those of a run, if one is at hand."""
    return _read(data, reading, Purpose(in_order(classes), several, is_comparison=True))


def read_start(path: Path, reading: Reading, classes: Collection[str] | None = None, several: bool = False) -> Rows:
    """Only the first rows, to show how the file would be read."""
    with listening(lambda _: None):
        return _read(path, reading, Purpose(in_order(classes), several), most_batches=1)


def stream_rows(
    reading: Reading,
    classes: Collection[str],
    several: bool = False,
    *,
    ignore_vectors: bool = False,
    dimensions: int | None = None,
    trained: Reading | None = None,
    label_heading: str | None = None,
) -> Iterator[Rows | BadLine]:
    """Standard input as it arrives. No row is held back for the next, and no note comes twice.

    With `ignore_vectors` each line needs a text, and with `dimensions` a vector of that width.
    """
    purpose = Purpose(in_order(classes), several, ignore_vectors, False, trained or Reading(), label_heading)
    stream = Stream(reading, purpose, dimensions)
    for lines in line_batches(sys.stdin.buffer, reading.encoding):
        yield from stream.read(lines)
    if not stream.count:
        raise XnlpError(f"{STDIN_SOURCE} has no rows")


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def holds_vectors(path: Path, reading: Reading) -> bool:
    """Whether a training file is to be imported: it has vectors under a usual heading, or vectors and no texts."""
    if is_npz(path):
        return True
    with open_table(path, reading) as table:
        _, columns = next(batches_with_roles(table, str(path), reading, Purpose()))
    is_named = plain(columns.headings.get("vector", "")) in USUAL["vector"]
    return bool(columns.vector) and reading.text_column is None and (is_named or columns.text is None)


def in_order(classes: Collection[str] | None) -> list[str] | None:
    return sorted(classes, key=natural_order) if isinstance(classes, set) else None if classes is None else [*classes]


def batches_with_roles(
    table: Table, source: str, reading: Reading, purpose: Purpose, size: int | None = SAMPLE
) -> Iterator[tuple[list[Record], Columns]]:
    """Batches of records, each with the roles of its columns."""
    first: list[Record] = []
    headings_seen, columns = 0, None
    while records := list(islice(table.records, size)):
        if columns is None or len(table.headings) > headings_seen:
            found = find_columns(Sample(source, table.headings, first + records[:SAMPLE]), reading, purpose)
            if columns is not None:
                found = _extended(columns, found, headings_seen, f"{source}, near line {records[-1].line:,}")
            first, headings_seen, columns = first or records, len(table.headings), found
        yield records, columns
    if columns is None:
        raise XnlpError(f"{source} has no rows")


def _read(data: Data, reading: Reading, purpose: Purpose, most_batches: int | None = None) -> Rows:
    if purpose.classes is not None and not reading.flags() and (texts := plain_texts(data)):
        count = len(texts)  # a service's usual call, in which there are no columns to find and no labels to check
        none = no_labels(count).as_sets() if purpose.several else no_labels(count)
        rows = Rows(SOURCE, np.arange(count), none, none, texts, headings={"text": "text"})
        return with_texts(rows, is_whole=count > _FEW_ROWS)
    if not isinstance(data, str | os.PathLike):
        table = table_of_data(data)
        rows = next(_rows_of(table, SOURCE, reading, purpose, size=None))  # one batch, which needs no spool
        return checked(rows, reading, purpose, is_whole=len(rows) > _FEW_ROWS)
    if (path := Path(data)) != STANDARD_INPUT:
        check_input(path)
    if is_npz(path):
        return checked(read_npz(path), reading, purpose)

    def counted_batches() -> Iterator[Rows]:
        with progress(f"Reading {path.name}") as advance:
            for batch in islice(_rows_of(table, source, reading, purpose), most_batches):
                yield batch
                advance(len(batch))

    with _opened(path, reading) as (table, source):
        rows = joined(counted_batches())
    is_whole = most_batches is None or len(rows) < SAMPLE
    return checked(replace(rows, notes=[*table.notes, *rows.notes]), reading, purpose, is_whole)


@contextmanager
def _opened(path: Path, reading: Reading) -> Iterator[tuple[Table, str]]:
    if path == STANDARD_INPUT:
        arrived = (line for lines in line_batches(sys.stdin.buffer, reading.encoding) for line in lines)
        lines = (decoded(line, number) for number, line in enumerate(arrived, 1))
        yield table_of_json(values_of_lines(lines, STDIN_SOURCE), STDIN_SOURCE), STDIN_SOURCE
    else:
        with open_table(path, reading) as table:
            yield table, str(path)


def _rows_of(
    table: Table, source: str, reading: Reading, purpose: Purpose, size: int | None = SAMPLE
) -> Iterator[Rows]:
    count = width = 0
    for records, columns in batches_with_roles(table, source, reading, purpose, size):
        rows = Cells(source, records, table.unit, purpose.classes).rows(columns, count)
        if rows.vectors is not None:
            width = width or rows.vectors.shape[1]
            check_widths(f"{source}, {table.unit} {records[0].line:,}", rows.vectors.shape[1], "the first row", width)
        count += len(rows)
        yield rows


def _extended(earlier: Columns, later: Columns, seen: int, place: str) -> Columns:
    """Later JSON records may bring new keys, but not for what every row must have."""
    if any(
        column is not None and column >= seen for column in (later.text, *later.vector, *later.probabilities.values())
    ):
        raise XnlpError(f"{place} has other keys than the rows before it; give every row the same keys")
    new = {
        role: column
        for role in ("label", "predicted", "id", "confidence")
        if (column := getattr(later, role)) is not None and column >= seen
    }
    if any(getattr(earlier, role) is not None for role in new):
        raise XnlpError(f"{place} has other keys than the rows before it; give every row the same keys")
    others = earlier.others | {heading: column for heading, column in later.others.items() if column >= seen}
    return replace(earlier, **new, others=others, headings=later.headings | earlier.headings)
