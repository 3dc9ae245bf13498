"""JSON Lines and JSON arrays, read one record at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.limits import DEEPEST_JSON
from xnlp_tui.data.table import Number, Record, Table
from xnlp_tui.data.text_file import LONGEST_LINE, too_long

# pandas writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_CHUNK = 1 << 16

Values = Iterator[tuple[int, dict[str, Any]]]  # each with its line


def table_of_json(values: Values, source: str) -> Table:
    headings: list[str] = []

    def records() -> Iterator[Record]:
        seen: set[str] = set()
        for line, value in values:
            if not seen.issuperset(value):
                headings.extend(key for key in value if key not in seen)
                seen.update(value)
            yield Record(line, list(map(value.get, headings)))

    return Table(headings, records(), [])


def values_of_lines(lines: Iterator[str], source: str) -> Values:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, value_of_line(line, source, number)


def value_of_line(line: str, source: str, number: int) -> dict[str, Any]:
    try:
        value = _DECODER.decode(line.removeprefix("\ufeff"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise _invalid(error, source, number) from None
    return _as_record(value, line, source, number)


def values_of_array(text: IO[str], source: str) -> Values:
    buffer, start, line, opened = "", 0, 1, False
    while True:
        gap = _BETWEEN.match(buffer, start)
        assert gap
        start, line = gap.end(), line + gap[0].count("\n")
        if buffer.startswith("]" if opened else "[", start):
            if opened and (buffer[start + 1 :] + text.read(_CHUNK)).strip():
                raise XnlpError(f"{source} goes on after its array ends on line {line:,}; each row must be an object")
            if opened:
                return
            start, opened = start + 1, True
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (json.JSONDecodeError, RecursionError) as error:
            if len(buffer) - start > LONGEST_LINE:
                raise too_long(f"{source}, line {line:,}") from None
            if isinstance(error, RecursionError) or not (more := text.read(max(_CHUNK, len(buffer) - start))):
                raise _invalid(error, source, line) from None
            buffer, start = buffer[start:] + more, 0
        else:
            yield line, _as_record(value, buffer[start:end], source, line)
            start, line = end, line + buffer.count("\n", start, end)


def _as_record(value: Any, written: str, source: str, line: int) -> dict[str, Any]:
    if type(value) is str:
        return {"text": value}
    if not isinstance(value, dict):
        raise XnlpError(f'{source}, line {line:,} is not a JSON object such as {{"text": "…", "label": "…"}}')
    if written.count("[") + written.count("{") > DEEPEST_JSON and _is_too_deep(value):
        raise _invalid(RecursionError(), source, line)
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_JSON):
        members = (member for each in level for member in (each.values() if type(each) is dict else each))
        if not (level := [member for member in members if type(member) in (list, dict)]):
            return False
    return True


def _invalid(error: json.JSONDecodeError | RecursionError, source: str, line: int) -> XnlpError:
    if isinstance(error, RecursionError):
        return XnlpError(f"{source}, line {line:,} is nested past the limit of {DEEPEST_JSON} levels; flatten it")
    cause = error.msg.removesuffix(" at")
    return XnlpError(f"{source}, line {line:,} is not valid JSON ({cause}); repair it, or see if the file is cut short")
