"""A pipe's lines as they arrive, with the knowledge of whether the next one must be waited for."""

import codecs
from collections import deque
from collections.abc import Iterator
from typing import Any

from xnlp_tui.data.text_file import LONGEST_LINE, decoding, too_long

_CHUNK = 1 << 20


class Arrivals:
    def __init__(self, stream: Any, encoding: str, source: str) -> None:
        self._stream, self._encoding, self._source = stream, encoding, source
        self._lines: deque[str] = deque()

    @property
    def is_dry(self) -> bool:
        return not any(line.strip() for line in self._lines)

    def __iter__(self) -> Iterator[str]:
        with decoding(self._encoding, self._source):
            decoder, rest = codecs.getincrementaldecoder(self._encoding)(), ""
            while chunk := self._stream.read1(_CHUNK):
                start, *more = decoder.decode(chunk).split("\n")
                rest += start
                if len(rest) > LONGEST_LINE:
                    raise too_long(f"a line of {self._source}")
                *whole, rest = rest, *more
                self._lines.extend(whole)
                while self._lines:
                    yield self._lines.popleft()
            yield rest + decoder.decode(b"", final=True)
