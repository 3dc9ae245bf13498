"""Which parser a file needs. Each one's libraries load only when it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.files import content_suffix
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.formats.delimited import read_delimited
from xnlp_tui.data.formats.fasttext import is_fasttext, read_fasttext
from xnlp_tui.data.formats.folder import read_folder
from xnlp_tui.data.formats.json_records import table_of_json, values_of_array, values_of_lines
from xnlp_tui.data.headings import plain
from xnlp_tui.data.table import Table
from xnlp_tui.data.text_file import TextFile

ARROW_SUFFIXES, JSON_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather"), (".json", ".jsonl", ".ndjson")
_UNREAD = {
    ".xls": ".xlsx or CSV",
    ".ods": ".xlsx or CSV",
    ".numbers": ".xlsx or CSV",
    ".npy": ".npz",
    ".pkl": "Parquet",
}


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    suffix = path.suffix.lower()
    named = {plain(flag) for flag in reading.flags().values() if not flag.isdigit()}
    if path.is_dir():
        yield read_folder(path, reading.encoding)
    elif suffix in _UNREAD:
        raise XnlpError(f"{path} is in a format that xnlp does not read; save it as {_UNREAD[suffix]}")
    elif suffix in ARROW_SUFFIXES:
        from xnlp_tui.data.formats.arrow import read_arrow

        yield read_arrow([path])
    elif suffix in (".xlsx", ".xlsm"):
        from xnlp_tui.data.formats.excel import read_workbook

        with read_workbook(path, named) as table:
            yield table
    else:
        with _open_text(TextFile(path, reading.encoding), named) as table:
            yield table


@contextmanager
def _open_text(file: TextFile, named: set[str]) -> Iterator[Table]:
    with file.open() as text:
        opening = text.read(1 << 16)
    source, start = str(file.path), "".join(opening.removeprefix("\ufeff").split())
    is_json = content_suffix(file.path) in JSON_SUFFIXES
    if start.startswith("[" if is_json else "[{"):
        with file.open() as text:
            yield table_of_json(values_of_array(text, source), source)
    elif is_json or start.startswith('{"'):
        yield table_of_json(values_of_lines(file.lines(), source), source)
    elif is_fasttext(opening.removeprefix("\ufeff")):
        yield read_fasttext(file.lines())
    else:
        yield read_delimited(file, named)._replace(
            encoding="utf-8-sig" if opening.startswith("\ufeff") else file.encoding
        )
