"""GloVe, word2vec and fastText text files: a word and its numbers on each line, perhaps under a line of counts."""

import codecs
from collections.abc import Container
from pathlib import Path

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.errors import XnlpError
from xnlp_tui.events import progress
from xnlp_tui.files import open_bytes

_LONGEST_LINE = 1 << 20
_WAY_OUT = "give GloVe, word2vec or fastText vectors in their text form (.txt or .vec), not the binary one"


def read_word_vectors(path: Path, wanted: Container[str]) -> dict[str, Float32]:
    """The vectors of the wanted lower-case words. `Paris` stands in for `paris` where the file lacks that."""
    found: dict[str, Float32] = {}
    width = 0
    with open_bytes(path) as stream, progress(f"Reading {path.name}"):
        for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), b""), 1):
            fields = line.removeprefix(codecs.BOM_UTF8).split(None, 1)
            if len(fields) < 2 or (not width and fields[0].isdigit() and fields[1].strip().isdigit()):
                continue
            spelling = fields[0].decode(errors="replace")
            word = spelling.lower()
            if width and (word not in wanted or (word in found and spelling != word)):
                continue
            values = fields[1].split()
            if width and len(values) > width:  # a phrase, such as ". . ." in GloVe's largest file
                continue
            vector = _parsed(values, width, f"{path}, line {number:,}")
            width = len(vector)
            if word in wanted:
                found[word] = vector
    if not found:
        raise XnlpError(f"{path} has no vector for any word of the training texts; give a file for their language")
    return found


def _parsed(values: list[bytes], width: int, place: str) -> Float32:
    try:
        with np.errstate(over="ignore"):
            vector = np.array([float(value) for value in values]).astype(np.float32)
    except ValueError:
        raise XnlpError(f"{place} is not a word followed by numbers; {_WAY_OUT}") from None
    if len(vector) < width:
        raise XnlpError(f"{place} has {len(vector)} numbers where earlier lines have {width}; is the file cut short?")
    if not np.isfinite(vector).all():
        raise XnlpError(f"{place} holds NaN or infinity; remove that line")
    return vector
