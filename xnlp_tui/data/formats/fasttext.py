"""fastText's lines: `__label__name` beside the text."""

import re
from collections.abc import Iterator

from xnlp_tui.data.table import Record, Table

PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){PREFIX}(\S+)")


def is_fasttext(opening: str) -> bool:
    """In a table whose labels merely have the prefix, a separator is stuck to them."""
    line = opening.lstrip().partition("\n")[0].rstrip()
    return bool(re.search(rf"^{PREFIX}[^\s,;]+(\s|$)| {PREFIX}[^\s,;]+$", line))


def read_fasttext(lines: Iterator[str]) -> Table:
    rows = (
        Record(number, [_LABEL.sub("", line).strip(), _LABEL.findall(line)])
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    return Table(["text", "label"], rows, [], separator=" ")
