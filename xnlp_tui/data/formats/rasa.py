"""Rasa's NLU data in YAML: each example of each intent is a row, without its entities' markup."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import yaml

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.data.notation import json_text
from xnlp_tui.data.table import Edit, Record, Table
from xnlp_tui.data.text_file import LONGEST_LINE, TextFile

_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\}\s*\])")


def read_rasa(file: TextFile) -> Table:
    with file.open() as text:
        try:  # as nodes, which know their lines, and in which the intent `no` is no boolean
            root = yaml.compose(text.read(LONGEST_LINE), yaml.SafeLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"{file.path}, line {mark.line + 1:,}" if mark else str(file.path)
            raise XnlpError(f"{place} is not valid YAML; repair it, or see if the file is cut short") from None
    nlu = _members(root).get("nlu")
    items = list(map(_members, nlu.value)) if isinstance(nlu, yaml.SequenceNode) else []
    intents = [item for item in items if isinstance(item.get("intent"), yaml.ScalarNode) and "examples" in item]
    if not intents:
        raise XnlpError(
            f"{file.path} has no intents with examples under `nlu:`; of YAML, xnlp reads only Rasa's NLU data"
        )
    records = (
        Record(line, [_ENTITY.sub(r"\1", example), item["intent"].value])
        for item in intents
        for line, example in _examples(item["examples"])
    )

    def copy(edits: Sequence[Edit], output: Path, stream: IO[bytes]) -> None:
        if any(getattr(item["examples"], "style", None) != "|" for item in intents):
            raise XnlpError(f"{output} cannot keep examples that have metadata; write a .csv file instead")
        file.rewrite(stream, lambda lines: _moved(list(lines), edits, intents[0]["intent"].start_mark.line))

    return Table(["text", "label"], records, [], separator=",", copy=copy)


def _members(node: Any) -> dict[str, Any]:
    return {str(key.value): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def _examples(node: Any) -> Iterator[tuple[int, str]]:
    if isinstance(node, yaml.SequenceNode):
        texts = (_members(each).get("text", each) for each in node.value)
        yield from ((each.start_mark.line + 1, each.value.strip()) for each in texts if isinstance(each.value, str))
    elif isinstance(node.value, str):
        for line, example in enumerate(node.value.split("\n"), node.start_mark.line + 2):
            if example.strip().startswith("-"):
                yield line, example.strip()[1:].strip()


def _moved(lines: list[str], edits: Sequence[Edit], first: int) -> list[str]:
    """A relabelled example goes to a new block before the first, since Rasa joins the blocks of one intent."""
    while not lines[first].lstrip().startswith("-"):
        first -= 1
    indent, ending = lines[first].partition("-")[0], lines[first][len(lines[first].rstrip("\r\n")) :]
    blocks: dict[str, list[str]] = {}
    for edit in edits:
        if edit.cells is not None:
            opening = [f"- intent: {json_text(edit.cells[1])}", "  examples: |"]
            blocks.setdefault(edit.cells[1], opening).append(f"    {lines[edit.line - 1].strip()}")
        lines[edit.line - 1] = ""
    lines[first:first] = [indent + line + ending for block in blocks.values() for line in block]
    return lines
