"""The papers' measures, and every method side by side."""

from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from xnlp_tui.render.score import evaluation as render
from xnlp_tui.render.score.methods import method_columns, method_notes
from xnlp_tui.tui.panes.pane import Pane, UseMethod
from xnlp_tui.tui.widgets.table import Table


class MeasuresPane(Pane):
    TITLE = "Measures"

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield Table("methods", "Methods · areas ×1000, lower is better · Enter uses one")
        yield Static(id="method-notes")

    def fill(self) -> None:
        results = self.context.results
        self.query_one("#headline", Static).update(render.measures(results.evaluation))
        self.query_one(Table).show(method_columns(results), results.evaluation.methods, keep_place=True)
        self.query_one("#method-notes", Static).update(method_notes(results))
        self.is_filled = True

    @on(Table.Chosen)
    def _use(self, message: Table.Chosen) -> None:
        self.post_message(UseMethod(message.row.name))
