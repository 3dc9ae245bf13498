"""The app's one table. It draws only the lines in view, so a million rows cost no more than ten."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from xnlp_tui.core.labels import natural_order
from xnlp_tui.render.parts.sheet import Column, fitted_widths
from xnlp_tui.tui.widgets.exporting import export

_GAP, _MEASURED, _MOST_KEPT, _MOST_SORTED = 2, 60, 1_000, 50_000


class _Look(NamedTuple):
    """All that a drawn line depends on, besides its cells."""

    style: Style
    left: int
    right: int
    widths: list[int]


class Table(ScrollView, can_focus=True):
    BINDINGS = [
        Binding("down,j", "move(1)", "Next row", show=False, system=True),
        Binding("up,k", "move(-1)", "Previous row", show=False, system=True),
        Binding("pagedown,ctrl+d", "page(1)", "Next page", show=False, system=True),
        Binding("pageup,ctrl+u", "page(-1)", "Previous page", show=False, system=True),
        Binding("home,g", "jump(0)", "First row", show=False, system=True),
        Binding("end,G", "jump(-1)", "Last row", show=False, system=True),
        Binding("enter", "choose", "Open", show=False, system=True),
        Binding("o", "sort_by_next", "Sort", show=False, tooltip="Sort by the next column"),
        Binding("O", "reverse", "Reverse", show=False, tooltip="Reverse the order"),
        Binding("e", "export", "Export", show=False, tooltip="Export this table as CSV"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy this row's text"),
    ]

    @dataclass
    class _RowMessage(Message):
        table: "Table"
        row: Any

        @property
        def control(self) -> "Table":
            return self.table

    class Highlighted(_RowMessage):
        """The row is None where the table is empty."""

    class Chosen(_RowMessage):
        pass

    def __init__(self, id: str, title: str = "", empty: str = "") -> None:
        super().__init__(id=id)
        self.border_title, self.empty = title or None, empty
        self.columns: Sequence[Column[Any]] = []
        self.rows: Any = []  # a list, or an array of places
        self.cursor = 0
        self._sorted_by: int | None = None
        self._descending = False
        self._natural: list[int] = []
        self._widths: list[int] = []
        self._cells: dict[int, list[Text]] = {}
        self._strips: dict[int, Strip] = {}  # by row, as they look without the cursor
        self._look = _Look(Style(), 0, 0, [])

    @property
    def current(self) -> Any:
        return self.rows[self.cursor] if len(self.rows) else None

    def show(self, columns: Sequence[Column[Any]], rows: Any, keep_place: bool = False) -> None:
        """With `keep_place`, the same table has been brought up to date, and keeps its order and cursor."""
        same = keep_place and len(columns) == len(self.columns)
        self.columns, self.rows = columns, rows
        self._natural = [Text(column.heading).cell_len for column in columns]
        if same and self._sorted_by is not None:
            self._sort()
        else:
            self._sorted_by, self._descending = None, False
        self._restart(self.cursor if same else 0)

    def redraw(self) -> None:
        """The rows are the same, but what their cells say has changed."""
        self._restart(self.cursor)

    def move_to(self, cursor: int) -> None:
        self.cursor = max(0, min(cursor, len(self.rows) - 1))
        top = min(self.cursor, max(round(self.scroll_y), self.cursor - self._page + 1))
        self._fit(top)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()
        self.post_message(self.Highlighted(self, self.current))

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)

    def action_page(self, step: int) -> None:
        self.move_to(self.cursor + step * self._page)

    def action_jump(self, place: int) -> None:
        self.move_to(place % max(1, len(self.rows)))

    def action_choose(self) -> None:
        if len(self.rows):
            self.post_message(self.Chosen(self, self.current))

    def action_sort_by_next(self) -> None:
        if self.columns:
            self._sort_by(0 if self._sorted_by is None else (self._sorted_by + 1) % len(self.columns))

    def action_reverse(self) -> None:
        self._descending = not self._descending
        if self._sorted_by is None:
            self.rows = self.rows[::-1]
        else:
            self._sort()
        self._restart(0)

    def action_export(self) -> None:
        export(self, f"{self.id}.csv", self.columns, self.rows)

    def action_copy(self) -> None:
        if len(self.rows):
            columns = [column for column in self.columns if column.stretch] or self.columns
            self.app.copy_to_clipboard("\t".join(str(column.value(self.current)) for column in columns))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None or not self.columns:
            return
        if offset.y == 0:
            x = offset.x + self.scroll_offset.x
            column = min(
                len(self.columns) - 1, sum(x > end for end in accumulate(width + _GAP for width in self._widths))
            )
            self.action_reverse() if column == self._sorted_by else self._sort_by(column)
        elif (row := self.scroll_offset.y + offset.y - 1) < len(self.rows):
            self.move_to(row)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self._fit(round(self.scroll_y))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self._fit(round(new_value))
        super().watch_scroll_y(old_value, new_value)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        look = _Look(self.rich_style, self.scroll_offset.x, self.scroll_offset.x + self.size.width, self._widths)
        if look != self._look or len(self._strips) > _MOST_KEPT:
            self._look, self._strips = look, {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y - 1
        if y == 0 and len(self.rows):
            headings = [Text(self._heading(place)) for place in range(len(self.columns))]
            return self._strip(self._joined(" ", headings, Style(bold=True)))
        if not 0 <= row < len(self.rows):
            return self._strip(Text(f" {self.empty}" if y == 0 else "", "dim"))
        if row == self.cursor:  # one style for the whole line, so that it reads in any colours or none
            plain = self._joined("›", self._row(row), Style()).plain
            return self._strip(Text(plain, Style(bold=True, reverse=self.has_focus)))
        if row not in self._strips:
            self._strips[row] = self._strip(self._joined(" ", self._row(row), Style()))
        return self._strips[row]

    def _strip(self, line: Text) -> Strip:
        style, left, right, _ = self._look
        return Strip(Text.assemble(line).render(self.app.console)).apply_style(style).crop_extend(left, right, style)

    @property
    def _page(self) -> int:
        return max(1, self.scrollable_content_region.height - 1)

    def _heading(self, place: int) -> str:
        return ("▼" if self._descending else "▲") * (place == self._sorted_by) + self.columns[place].heading

    def _row(self, row: int) -> list[Text]:
        """A row's cells are made, and measured, only once."""
        if row not in self._cells:
            self._cells[row] = [column.cell(self.rows[row]) for column in self.columns]
            self._natural = list(map(max, self._natural, (cell.cell_len for cell in self._cells[row])))
        return self._cells[row]

    def _joined(self, mark: str, cells: Sequence[Text], style: Style) -> Text:
        fitted = [cell.copy() for cell in cells]
        for cell, column, width in zip(fitted, self.columns, self._widths, strict=True):
            cell.truncate(width, overflow="ellipsis")
            cell.align("right" if column.numeric else "left", width)
        line = Text.assemble(mark, Text(" " * _GAP).join(fitted), style=style)
        line.pad_right(max(0, self._look.right - line.cell_len))
        return line

    def _fit(self, top: int) -> None:
        """Columns only ever widen, as wider cells come into view, so that they do not jump about."""
        if len(self._cells) > _MOST_KEPT:
            self._cells.clear()
        for row in range(top, min(len(self.rows), top + max(_MEASURED, self._page))):
            self._row(row)
        natural = [max(width, len(self._heading(place))) for place, width in enumerate(self._natural)]
        self._widths = fitted_widths(self.columns, natural, max(20, self.size.width - 2), _GAP)
        self.virtual_size = Size(sum(self._widths) + _GAP * len(self._widths) - 1, len(self.rows) + 1)

    def _restart(self, cursor: int) -> None:
        self._cells.clear()
        self._strips.clear()
        self.move_to(cursor)

    def _sort_by(self, column: int) -> None:
        if len(self.rows) > _MOST_SORTED:
            self.notify(f"Only tables of up to {_MOST_SORTED:,} rows are sorted. Filter it, or press O to reverse it.")
            return
        self._sorted_by, self._descending = column, False
        self._sort()
        self._restart(0)

    def _sort(self) -> None:
        """Undefined values go last either way."""
        column = self.columns[self._sorted_by or 0]
        pairs = [(column.value(row), row) for row in self.rows]
        keyed = [
            (value if column.numeric else natural_order(str(value)[:200]), row)
            for value, row in pairs
            if value is not None
        ]
        keyed.sort(key=lambda pair: pair[0], reverse=self._descending)
        self.rows = [row for _, row in keyed] + [row for value, row in pairs if value is None]
