"""Saves a table under a name that the user gives."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from textual.widget import Widget

from xnlp_store.atomic import replacing
from xnlp_tui.core.errors import counted
from xnlp_tui.core.events import progress
from xnlp_tui.render.parts.sheet import Column
from xnlp_tui.render.parts.spreadsheet import write_csv
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.prompt import Prompt, new_file

_ROWS_AT_ONCE = 1_000


def export(widget: Widget, name: str, columns: Sequence[Column[Any]], rows: Sequence[Any]) -> None:
    def records() -> Iterator[dict[str, Any]]:
        with progress("Exporting", len(rows)) as advance:
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                yield from ({column.heading: column.value(row) for column in columns} for row in some)
                advance(len(some))

    def write(path: Path) -> str:
        with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(file, records())
        return f"Wrote {counted(len(rows), 'row')} to {path}"

    def start(path: Path) -> None:
        work.start(widget, "Exporting", lambda: write(path), lambda text: work.tell(widget.app, text))

    widget.app.push_screen(Prompt("Export this table to", new_file, start, name))
