"""Dialogs that choose from a list, show a text in full, and list the keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Input, Static

from xnlp_tui.render.explanation import excerpt
from xnlp_tui.render.sheet import Column, Facts
from xnlp_tui.render.text import inert
from xnlp_tui.runs.explanation import Neighbour
from xnlp_tui.tui.prompt import Dialog
from xnlp_tui.tui.widgets.line_input import LineInput
from xnlp_tui.tui.widgets.table import Table

Value = TypeVar("Value")

_LONGEST_SHOWN = 50_000  # characters; copying takes them all


class Reader(VerticalScroll):
    BINDINGS = [
        Binding("j", "scroll_down", system=True, show=False),
        Binding("k", "scroll_up", system=True, show=False),
    ]


class Choice(Dialog, Generic[Value]):
    BINDINGS = [Binding("slash", "filter", "Filter")]

    def __init__(
        self, title: str, options: Sequence[tuple[str, Value]], then: Callable[[Value], object], current: object = None
    ) -> None:
        super().__init__()
        self._heading, self._options, self._then, self._current = title, list(options), then, current

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_subtitle = "Enter chooses · / filters · Esc closes"
            yield Table("choices", empty="Nothing matches.")
            yield LineInput(placeholder="filter")

    def on_mount(self) -> None:
        table = self.query_one(Table)
        table.styles.height, self.query_one(Input).display = min(14, len(self._options) + 1), False
        self._list("")
        table.move_to(next((place for place, (_, value) in enumerate(self._options) if value == self._current), 0))

    def action_filter(self) -> None:
        self.query_one(Input).display = True
        self.query_one(Input).focus()

    def on_input_changed(self, message: Input.Changed) -> None:
        self._list(message.value.casefold())

    def on_input_submitted(self) -> None:
        table = self.query_one(Table)
        table.action_choose() if len(table.rows) == 1 else table.focus()

    def on_table_chosen(self, message: Table.Chosen) -> None:
        self.dismiss()
        self._then(message.row[1])

    def _list(self, wanted: str) -> None:
        matching = [option for option in self._options if wanted in option[0].casefold()]
        self.query_one(Table).show([Column(self._heading, lambda option: option[0])], matching)


class FullText(Dialog):
    BINDINGS = [Binding("y", "copy", "Copy"), Binding("enter", "dismiss", "Close")]

    def __init__(self, title: str, text: str | None) -> None:
        super().__init__()
        self._heading, self._text = title, text

    @staticmethod
    def of_neighbour(found: Neighbour) -> "FullText":
        return FullText(f"Training row {found.row} · {found.label}", found.text)

    def compose(self) -> ComposeResult:
        with Reader(classes="dialog large") as box:
            box.border_title, box.border_subtitle = inert(self._heading), "y copies · Esc closes"
            yield Static(
                Text("This run holds no texts.", "dim") if self._text is None else excerpt(self._text, _LONGEST_SHOWN)
            )

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text or "")


class Statement(Dialog):
    BINDINGS = [Binding("enter", "dismiss", "Close")]

    def __init__(self, title: str, *parts: RenderableType) -> None:
        super().__init__()
        self._heading, self._parts = title, parts

    def compose(self) -> ComposeResult:
        with Reader(classes="dialog large") as box:
            box.border_title, box.border_subtitle = self._heading, "Esc closes"
            yield Static(Group(*self._parts))


class Help(Dialog):
    BINDINGS = [Binding("question_mark", "dismiss", "Close")]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        self._keys = [(keys, binding.tooltip or binding.description) for _, binding, keys in described_keys(screen)]

    def compose(self) -> ComposeResult:
        usual = Facts(
            ("↑ ↓ j k", "Move; also PgUp, PgDn, g and G"),
            ("Enter", "Open the row"),
            ("Tab", "Go to the next table or field"),
            ("^p", "Search all commands"),
        )
        with Reader(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "Esc closes"
            yield Static(Group(usual, Text(), Facts(*((f"{keys:7}", text) for keys, text in self._keys))))


def described_keys(screen: Screen[Any]) -> Iterator[tuple[DOMNode, Binding, str]]:
    """Our own keys that work now, as opposed to those that Textual's widgets bring."""
    for node, binding, enabled, _ in screen.active_bindings.values():
        is_ours = any(
            binding in vars(kind).get("BINDINGS", ())
            for kind in type(node).__mro__
            if kind.__module__.startswith("xnlp_tui")
        )
        if enabled and is_ours and not binding.system:
            yield node, binding, screen.app.get_key_display(binding)
