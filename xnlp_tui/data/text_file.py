"""A file as lines of text."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.files import open_bytes
from xnlp_tui.core.limits import LONGEST_TEXT

ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932"]
LONGEST_LINE = 6 * LONGEST_TEXT + 1_000_000  # JSON may spend six characters on one

_HEAD = 16 << 20


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding or _encoding_of(path)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with (
            open_bytes(self.path) as stream,
            decoding(self.encoding, str(self.path)),
            io.TextIOWrapper(stream, self.encoding) as text,
        ):
            yield text

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise too_long(f"{self.path}, line {number:,}")
                yield line.removeprefix("\ufeff") if number == 1 else line


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise XnlpError(f"there is no encoding {encoding!r}; try utf-8, utf-16, cp1252 or shift-jis") from None


@contextmanager
def decoding(encoding: str, source: str) -> Iterator[None]:
    check_encoding(encoding)
    try:
        yield
    except UnicodeError:
        raise XnlpError(f"{source} is not all {encoding} text; name its encoding with --encoding") from None


def too_long(place: str) -> XnlpError:
    return XnlpError(f"{place} is past the limit of {LONGEST_TEXT:,} characters for a text; shorten or remove it")


def _encoding_of(path: Path) -> str:
    with open_bytes(path) as stream:
        head = stream.read(_HEAD)
    if len(head) == _HEAD and (end := head.rfind(b"\n")) > 0:
        head = head[: end + end % 2]  # a whole number of characters in every one of the encodings
    readings = charset_normalizer.from_bytes(
        head, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not readings or (readings[0].encoding != "utf_16" and head[:400].count(0) > max(8, len(head[:400]) // 3)):
        raise XnlpError(f"{path} is not text in UTF-8, UTF-16, cp1252 or Shift-JIS; name its encoding with --encoding")
    # Likeliest first, but the library judges by how ordinary a text looks, and valid UTF-8 is no accident.
    return "utf_8" if any("utf_8" in each.could_be_from_charset for each in readings) else readings[0].encoding
