"""Batches lines from standard input without waiting for a batch to fill. A bad line spoils no other."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from xnlp_tui.core.errors import XnlpError, quoted
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.cells import Cells
from xnlp_tui.data.checks import checked
from xnlp_tui.data.columns import find_columns
from xnlp_tui.data.formats.json_records import value_of_line
from xnlp_tui.data.headings import ROLES, plain
from xnlp_tui.data.sample import Purpose, Sample
from xnlp_tui.data.table import SAMPLE, Record
from xnlp_tui.data.text_file import LONGEST_LINE, check_encoding, too_long
from xnlp_tui.search.checks import check_widths

STDIN_SOURCE = "standard input"

_CHUNK = 1 << 20
_BAD_BYTES = "\ud800\0"  # stands for bytes that can't be decoded; no decoder gives a lone surrogate

codecs.register_error("xnlp-mark", lambda error: (_BAD_BYTES, error.end))


class BadLine(NamedTuple):
    row: int
    error: str


def line_batches(stream: Any, encoding: str | None) -> Iterator[list[str]]:
    """The whole lines that have arrived so far. Of a line past the limit, only the start is kept."""
    check_encoding(encoding := encoding or "utf-8")
    decoder, rest = codecs.getincrementaldecoder(encoding)("xnlp-mark"), ""
    while chunk := stream.read1(_CHUNK):
        start, *more = decoder.decode(chunk).split("\n")
        *whole, rest = rest + start[: max(0, LONGEST_LINE - len(rest))], *more
        yield from (whole[first : first + SAMPLE] for first in range(0, len(whole), SAMPLE))
    yield [rest + decoder.decode(b"", final=True)]


def decoded(line: str, number: int) -> str:
    if len(line) >= LONGEST_LINE:
        raise too_long(f"{STDIN_SOURCE}, line {number:,}")
    if _BAD_BYTES in line:
        raise XnlpError(
            f"{STDIN_SOURCE}, line {number:,} has bytes that are not text; name its encoding with --encoding"
        )
    return line


class Stream:
    def __init__(self, reading: Reading, purpose: Purpose, dimensions: int | None) -> None:
        self.count = 0  # rows so far, good or bad
        self._reading, self._purpose, self._dimensions = reading, purpose, dimensions
        self._lines, self._text_heading, self._said = 0, "", set[str]()

    def read(self, lines: Sequence[str]) -> Iterator[Rows | BadLine]:
        """Lines in a row with the same keys are read together."""
        parsed = [each for each in map(self._parsed, lines) if each is not None]
        for keys, group in groupby(parsed, lambda each: None if isinstance(each, XnlpError) else tuple(each[1])):
            if keys is None:
                yield from map(self._bad, group)
            else:
                records = [Record(each[0], list(each[1].values())) for each in group if not isinstance(each, XnlpError)]
                yield from self._halves(keys, records)

    def _parsed(self, line: str) -> tuple[int, dict[str, Any]] | XnlpError | None:
        self._lines += 1
        try:
            text = decoded(line, self._lines)
            return (self._lines, value_of_line(text, STDIN_SOURCE, self._lines)) if text.strip() else None
        except XnlpError as error:
            return error

    def _bad(self, error: object) -> BadLine:
        self.count += 1
        return BadLine(self.count - 1, str(error))

    def _halves(self, keys: Sequence[str], records: list[Record]) -> Iterator[Rows | BadLine]:
        """Records that are refused are halved until the bad one stands alone."""
        try:
            rows = self._rows(keys, records)
        except XnlpError as error:
            if len(records) == 1:
                yield self._bad(error)
                return
            yield from self._halves(keys, records[: len(records) // 2])
            yield from self._halves(keys, records[len(records) // 2 :])
        else:
            self.count += len(rows)
            kinds = {re.sub(r"[\d'].*", "", note): note for note in rows.notes}  # without their counts and examples
            yield replace(rows, notes=[note for kind, note in kinds.items() if kind not in self._said])
            self._said.update(kinds)

    def _rows(self, keys: Sequence[str], records: list[Record]) -> Rows:
        place = f"{STDIN_SOURCE}, line {records[0].line:,}"
        try:
            columns = find_columns(Sample(STDIN_SOURCE, keys, records), self._reading, self._purpose)
        except XnlpError as error:
            raise XnlpError(place + str(error).removeprefix(STDIN_SOURCE)) from None
        heading = columns.headings.get("text", "")
        if not columns.vector or self._purpose.ignore_vectors:
            is_strange = self._text_heading not in ("", heading) and plain(heading) not in ROLES
            if columns.text is None or is_strange or any(record.cell(columns.text) is None for record in records):
                raise XnlpError(f"{place} has no text; give it as {quoted(self._text_heading or 'text')}")
        rows = Cells(STDIN_SOURCE, records, "line", self._purpose.classes).rows(columns, self.count)
        if self._dimensions and rows.vectors is None:
            raise XnlpError(f"{place} has no vector; give it as 'vector'")
        if rows.vectors is not None and self._dimensions:
            check_widths(place, rows.vectors.shape[1], "each other row", self._dimensions)
        rows = checked(rows, self._reading, self._purpose, is_whole=False)
        self._text_heading = self._text_heading or heading
        self._dimensions = None if rows.vectors is None else rows.vectors.shape[1]
        return rows
