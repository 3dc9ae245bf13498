"""Which parser a file needs. Each one's libraries load only when it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xnlp_store.reader import is_hdf5
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.files import content_suffix
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.formats.delimited import read_delimited
from xnlp_tui.data.formats.fasttext import is_fasttext, read_fasttext
from xnlp_tui.data.formats.folder import read_folder
from xnlp_tui.data.formats.json_records import read_json
from xnlp_tui.data.headings import plain
from xnlp_tui.data.table import Table
from xnlp_tui.data.text_file import TextFile

ARROW_SUFFIXES, JSON_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather"), (".json", ".jsonl", ".ndjson")
_UNREAD = {
    ".xls": ".xlsx or CSV",
    ".ods": ".xlsx or CSV",
    ".numbers": ".xlsx or CSV",
    ".arff": "CSV",
    ".npy": ".npz",
    ".pkl": "Parquet",
}


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    suffix = path.suffix.lower()
    named = {
        plain(part) for flag in reading.flags().values() for part in (flag, *flag.split(",")) if not part.isdigit()
    }
    if path.is_dir():
        yield read_folder(path, reading.encoding)
    elif suffix in _UNREAD:
        raise XnlpError(f"{path} is in a format that xnlp does not read; save it as {_UNREAD[suffix]}")
    elif suffix in ARROW_SUFFIXES:
        from xnlp_tui.data.formats.arrow import read_arrow

        yield read_arrow({path: {}})
    elif suffix in (".xlsx", ".xlsm"):
        from xnlp_tui.data.formats.excel import read_workbook

        with read_workbook(path, named) as table:
            yield table
    elif is_hdf5(path):
        raise XnlpError(f"{path} is a run or another HDF5 file, not rows; give the file of rows that it was made from")
    else:
        file = TextFile(path, reading.encoding)
        table = _read_text(file, named)
        if file.is_guessed:
            table.notes.insert(
                0, f"{path} is not UTF-8, and is read as {file.encoding}; if that is wrong, give --encoding"
            )
        yield table


def _read_text(file: TextFile, named: set[str]) -> Table:
    with file.open() as text:
        opening = text.read(1 << 16)
    start, suffix = "".join(opening.removeprefix("\ufeff")[:4096].split()), content_suffix(file.path)
    if suffix in JSON_SUFFIXES or start.startswith(("[{", '{"')):
        return read_json(file, named, is_array=opening.lstrip("\ufeff \t\n").startswith("["))
    if suffix in (".yml", ".yaml"):
        from xnlp_tui.data.formats.rasa import read_rasa

        return read_rasa(file)
    if is_fasttext(opening.removeprefix("\ufeff")):
        return read_fasttext(file)
    return read_delimited(file, named)._replace(encoding="utf-8-sig" if opening.startswith("\ufeff") else file.encoding)
