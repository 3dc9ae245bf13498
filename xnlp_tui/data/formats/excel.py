"""Excel's `.xlsx`. A formula gives its last computed value."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from xnlp_tui.core.errors import XnlpError, listing, quoted
from xnlp_tui.core.files import DAMAGED
from xnlp_tui.core.limits import check_expansion
from xnlp_tui.data.formats.grid import known_header, table_of_grid, width
from xnlp_tui.data.table import Record, Table, typed_cell

_OPENING = 30  # rows, by which a sheet is judged


@contextmanager
def read_workbook(path: Path, named: Collection[str]) -> Iterator[Table]:
    with _refusing(path):
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                check_expansion(path, member.file_size, member.compress_size)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        openings = {
            sheet.title: [row.cells for row in islice(_grid(sheet, path), _OPENING)] for sheet in book.worksheets
        }
        filled = [title for title, rows in openings.items() if any(map(width, rows))]
        tables = (
            filled if len(filled) < 2 else [title for title in filled if known_header(openings[title], named)[0] > 1]
        )
        if filled and len(tables) != 1:
            raise XnlpError(f"{path} has rows on {len(filled)} sheets ({listing(filled)}); save the one to read alone")
        table = table_of_grid(_grid(book[tables[0]], path) if tables else iter(()), str(path), named)
        if len(filled) > 1:
            table.notes.insert(0, f"{path}: reading the sheet {quoted(tables[0])}")
        yield table._replace(unit="row")


def _grid(sheet: Any, path: Path) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with _refusing(path):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            yield Record(number, list(map(_cell, row)))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # as Excel shows it, and writes it in CSV
    cell = unescape(value) if isinstance(value, str) else typed_cell(value)
    return cell if isinstance(cell, str) else "" if cell is None else str(cell)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGED, KeyError, ValueError, SyntaxError, TypeError) as error:
        raise XnlpError(f"{path} is not a whole .xlsx file ({error}); save it again, or as CSV") from None
