"""Shows a text in full."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from xnlp_tui.explanation.result import Neighbour
from xnlp_tui.render.explanation import excerpt
from xnlp_tui.render.parts.text import inert, label
from xnlp_tui.tui.dialogs.prompt import Dialog
from xnlp_tui.tui.widgets.reader import Reader

_LONGEST_SHOWN = 50_000  # characters; copying takes them all


class FullText(Dialog):
    BINDINGS = [Binding("y", "copy", "Copy"), Binding("enter", "dismiss", "Close")]

    def __init__(self, title: str, text: str | None) -> None:
        super().__init__()
        self._heading, self._text = title, text

    @staticmethod
    def of_neighbour(found: Neighbour) -> "FullText":
        return FullText(f"Training row {found.row} · {label(found.label).plain}", found.text)

    def compose(self) -> ComposeResult:
        with Reader(classes="dialog large") as box:
            box.border_title, box.border_subtitle = inert(self._heading), "y copies · Esc closes"
            yield Static(
                Text("This run holds no texts.", "dim") if self._text is None else excerpt(self._text, _LONGEST_SHOWN)
            )

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text or "")
