"""An explanation, with neighbours that open in full."""

from rich.console import Group
from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from xnlp_tui.explanation.evidence import Explanation
from xnlp_tui.render import explanation as render
from xnlp_tui.render.sheet import Column
from xnlp_tui.render.text import inert
from xnlp_tui.tui.dialogs.full_text import FullText
from xnlp_tui.tui.dialogs.prompt import Dialog
from xnlp_tui.tui.widgets.reader import Reader
from xnlp_tui.tui.widgets.table import Table


class ExplanationView(Vertical):
    explanation: Explanation | None = None

    def compose(self) -> ComposeResult:
        with Reader():
            yield Static(id="text")
        yield Static(id="verdict")
        yield Table("neighbours")

    def show(self, explanation: Explanation | None, otherwise: str = "") -> None:
        self.explanation = explanation
        self.border_title = render.query_title(explanation) if explanation else None
        blocks = render.text_blocks(explanation) if explanation else [inert(otherwise, "dim")]
        self.query_one("#text", Static).update(Group(*blocks))
        self.query_one(Reader).scroll_home(animate=False)
        self.query_one("#verdict", Static).update(
            render.prediction(explanation, with_rival=True) if explanation else ""
        )
        if explanation is None:
            self.query_one(Table).show([], [])
            return
        ranks = {found.row: str(rank) for rank, found in enumerate(explanation.neighbours, 1)}
        beyond = [found for found in (explanation.ally, explanation.rival) if found and found.row not in ranks]
        ranks |= {found.row: "rival" if found == explanation.rival else "ally" for found in beyond}
        columns = [Column("#", lambda found: ranks[found.row], whole=True), *render.neighbour_columns(explanation)]
        self.query_one(Table).show(columns, [*explanation.neighbours, *beyond])

    def open_text(self) -> None:
        if self.explanation:
            self.app.push_screen(FullText(render.query_title(self.explanation).plain, self.explanation.text))

    @on(Table.Chosen)
    def _open_neighbour(self, message: Table.Chosen) -> None:
        message.stop()
        self.app.push_screen(FullText.of_neighbour(message.row))

    @on(Table.Highlighted)
    def _keep_to_itself(self, message: Table.Highlighted) -> None:
        message.stop()


class ExplanationDialog(Dialog):
    AUTO_FOCUS = "Table"

    def __init__(self, explanation: Explanation) -> None:
        super().__init__()
        self._explanation = explanation

    def compose(self) -> ComposeResult:
        yield ExplanationView(classes="dialog large")

    def on_mount(self) -> None:
        view = self.query_one(ExplanationView)
        view.show(self._explanation)
        view.border_subtitle = "Enter opens a neighbour · Esc closes"
