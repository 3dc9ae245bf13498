"""Explains the terms that are on the screen, and lists the keys."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Static

from xnlp_tui.render.parts.sheet import Facts
from xnlp_tui.render.terms import terms_in
from xnlp_tui.tui.dialogs.prompt import Dialog
from xnlp_tui.tui.widgets.reader import Reader


class Help(Dialog):
    BINDINGS = [Binding("question_mark", "dismiss", "Close")]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        self._keys = [(keys, binding.tooltip or binding.description) for _, binding, keys in described_keys(screen)]
        self._terms = terms_in(_shown_text(screen))

    def compose(self) -> ComposeResult:
        usual = Facts(
            ("↑ ↓ j k", "Move; also PgUp, PgDn, g and G"),
            ("Enter", "Open the row"),
            ("Tab", "Go to the next table or field"),
            ("^p", "Search all commands"),
        )
        with Reader(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Help", "↓ for more · Esc closes"
            if self._terms:
                yield Static(Group(Text("On this screen", "bold"), Facts(*self._terms), Text()))
            yield Static(
                Group(Text("Keys", "bold"), usual, Text(), Facts(*((f"{keys:7}", text) for keys, text in self._keys)))
            )


def _shown_text(screen: Screen[Any]) -> str:
    """Without the tabs and the footer, which name what is elsewhere."""
    shown = (widget for widget in screen.query("TitleBar, #panes *") if widget.region.area)
    return "\n".join(line.text for widget in shown for line in widget.render_lines(widget.region.reset_offset))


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
