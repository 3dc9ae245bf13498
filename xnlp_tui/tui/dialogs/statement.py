"""Shows a result."""

from rich.console import Group, RenderableType
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from xnlp_tui.tui.dialogs.prompt import Dialog
from xnlp_tui.tui.widgets.reader import Reader


class Statement(Dialog):
    BINDINGS = [Binding("enter", "dismiss", "Close")]

    def __init__(self, title: str, *parts: RenderableType) -> None:
        super().__init__()
        self._heading, self._parts = title, parts

    def compose(self) -> ComposeResult:
        with Reader(classes="dialog large") as box:
            box.border_title, box.border_subtitle = self._heading, "Esc closes"
            yield Static(Group(*self._parts))
