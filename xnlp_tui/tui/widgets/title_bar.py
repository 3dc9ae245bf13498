"""The top line of a screen: where you are, and what is being worked on."""

from rich.table import Table
from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from xnlp_tui.render.parts.text import one_line


class TitleBar(Widget):
    activity = reactive("")

    def __init__(self, name: str, note: Text | None = None) -> None:
        super().__init__()
        self._title, self._note = name, note or Text()

    def set_note(self, note: Text) -> None:
        self._note = note
        self.refresh()

    def render(self) -> Table:
        line = Table.grid(expand=True, padding=(0, 1))
        line.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        line.add_column(no_wrap=True)
        busy = one_line(f"{self.activity}… Esc cancels", style="bold yellow")
        line.add_row(
            Text.assemble(("xnlp ", "bold cyan"), one_line(self._title, style="bold")),
            busy if self.activity else self._note,
        )
        return line
