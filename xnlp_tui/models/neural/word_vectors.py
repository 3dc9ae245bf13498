"""GloVe, word2vec and fastText text files: a word and its numbers on each line, perhaps under a line of counts."""

import codecs
import statistics
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.core.errors import XnlpError, counted
from xnlp_tui.core.events import notice, progress
from xnlp_tui.core.files import open_bytes

_LONGEST_LINE, _SURVEYED_LINES = 1 << 20, 100
_WAY_OUT = "give GloVe, word2vec or fastText vectors as UTF-8 text (.txt or .vec), not in their binary form"


class _Line(NamedTuple):
    number: int
    word: bytes
    values: bytes


def read_word_vectors(path: Path, wanted: Container[str]) -> dict[str, Float32]:
    """The vectors of the wanted lower-case words. `Paris` stands in for `paris` where the file lacks that."""
    found: dict[str, Float32] = {}
    with open_bytes(path) as stream, progress(f"Reading {path.name}"):
        lines = _lines(stream)
        head = list(islice(lines, _SURVEYED_LINES))
        announced = int(head.pop(0).word) if head and head[0].word.isdigit() and head[0].values.isdigit() else 0
        width, held = _width(head, path), 0
        for line in chain(head, lines):
            held += 1
            spelling = line.word.decode(errors="replace")
            word = spelling.lower()
            if word not in wanted or (word in found and spelling != word):
                continue
            if len(line.values.split()) <= width:  # more is a phrase, such as ". . ." in GloVe's largest file
                found[word] = _parsed(line, width, path)
    if held < announced:  # not refused, since people keep the most frequent words with `head`
        notice(f"{path} announces {announced:,} words and holds {held:,}; it may be cut short")
    if not found:
        raise XnlpError(f"{path} has no vector for any word of the training texts; give a file for their language")
    return found


def _lines(stream: IO[bytes]) -> Iterator[_Line]:
    for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), b""), 1):
        if len(fields := line.removeprefix(codecs.BOM_UTF8).rstrip().split(None, 1)) == 2:
            yield _Line(number, *fields)


def _width(head: list[_Line], path: Path) -> int:
    """That of most lines, since any one of them may be a phrase or a fault."""
    if not head:
        raise XnlpError(f"{path} has no line of a word followed by numbers; {_WAY_OUT}")
    widths = [len(line.values.split()) for line in head]
    width = statistics.mode(widths)
    _parsed(head[widths.index(width)], width, path)  # refuses a binary file, in which no word may be wanted
    return width


def _parsed(line: _Line, width: int, path: Path) -> Float32:
    place = f"{path}, line {line.number:,}"
    try:
        with np.errstate(over="ignore"):
            vector = np.array([float(value) for value in line.values.split()]).astype(np.float32)
    except ValueError:
        raise XnlpError(f"{place} is not a word followed by numbers; {_WAY_OUT}") from None
    if len(vector) < width:
        raise XnlpError(f"{place} has {counted(len(vector), 'number')} where others have {width}; is it cut short?")
    if not np.isfinite(vector).all():
        raise XnlpError(f"{place} holds NaN or infinity; remove that line")
    return vector
