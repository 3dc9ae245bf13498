"""Public corpora on disk: `<folder>/<corpus>/<split>.jsonl.gz`, one `{"text", "label"}` a line."""

from pathlib import Path

from xnlp_tui.data.reader import read_rows
from xnlp_tui.data.rows import Reading, Rows
from xnlp_tui.errors import XnlpError


def split_file(folder: Path, corpus: str, split: str) -> Path:
    return folder / corpus / f"{split}.jsonl.gz"


def existing_split_file(folder: Path, corpus: str, split: str) -> Path:
    if not (path := split_file(folder, corpus, split)).is_file():
        raise XnlpError(f"{path} does not exist; run `xnlp fetch {corpus}`, or name the corpora's folder with --data")
    return path


def read_corpus(folder: Path, corpus: str, split: str) -> Rows:
    return read_rows(existing_split_file(folder, corpus, split), Reading(encoding="utf-8"))
