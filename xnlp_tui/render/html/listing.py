"""A table that sorts, and whose rows may be searched, opened, or lead to other rows."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

from markupsafe import Markup
from rich.text import Text

from xnlp_tui.render.html.markup import part
from xnlp_tui.render.parts.sheet import Column, Row

_SHORT_CELL, _LONGEST_CELL = 14, 240  # characters; a short one is never broken over lines


class _Cell(NamedTuple):
    text: Text
    classes: str
    key: float | None  # to sort by
    bar: int | None  # in percent


@dataclass(frozen=True)
class Listing(Generic[Row]):
    """It takes rows until it has `most_bytes`, and says how many it left out. So those that matter most come first."""

    columns: Sequence[Column[Row]]
    rows: Iterable[Row]
    total: int
    noun: str = "rows"
    way_out: str = "--format csv lists all"
    chosen: str = "first"  # which rows it has, if not all
    order: Callable[[Row], Any] | None = None  # in which they are then shown
    most_bytes: int | None = 150_000  # None for all the room that the rest of the page leaves
    at_first: int = 10  # the rows in view
    bars: Collection[str] = ()  # the headings of columns of shares
    detail: Callable[[Row], Markup] | None = None
    tags: Callable[[Row], Iterable[str]] | None = None  # the page's one listing with tags is where `leads_to` leads
    filters: Mapping[str, str] = field(default_factory=dict)  # a tag, by the name of its button
    leads_to: Callable[[Row], tuple[str, str]] | None = None  # a tag, and its name

    def html(self, room: int) -> Markup:
        shown, size = list[tuple[Row, Markup]](), 0
        for row in self.rows:
            markup = part(
                "listed",
                [self._cell(column, row) for column in self.columns],
                self.detail(row) if self.detail else None,
                " ".join(self.tags(row)) if self.tags else None,
                self.leads_to(row) if self.leads_to else None,
            )
            if (size := size + len(markup.encode())) > min(room, self.most_bytes or room) and shown:
                break
            shown.append((row, markup))
        if order := self.order:
            shown.sort(key=lambda each: order(each[0]))
        return part("listing", self, [markup for _, markup in shown])

    def _cell(self, column: Column[Row], row: Row) -> _Cell:
        value = column.value(row)
        text = shown if isinstance(shown := column.show(value), Text) else Text(shown)
        text.truncate(_LONGEST_CELL, overflow="ellipsis")
        key = value[0] if isinstance(value, tuple) else value
        key = float(key) if column.numeric and isinstance(key, int | float) and math.isfinite(key) else None
        bar = round(100 * key) if key is not None and column.heading in self.bars else None
        kind = "n" if column.numeric else "text" if column.stretch else "long" * (len(text) > _SHORT_CELL)
        return _Cell(text, kind, key, bar)
