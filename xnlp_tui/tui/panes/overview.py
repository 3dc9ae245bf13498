"""The headline figures, and the way in to what is worst."""

from functools import partial

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from xnlp_tui.evaluation.figures import Confusion
from xnlp_tui.evaluation.selection import Selection
from xnlp_tui.render import evaluation as render
from xnlp_tui.render.sheet import Column, number
from xnlp_tui.tui.panes.pane import Pane, ShowPredictions
from xnlp_tui.tui.widgets.plot import Plot
from xnlp_tui.tui.widgets.table import Table

_CONFUSION_COLUMNS: list[Column[Confusion]] = [
    Column("Label", lambda row: row.label),
    Column("Predicted", lambda row: row.predicted),
    number("Rows", lambda row: row.rows),
]


class OverviewPane(Pane):
    TITLE = "Overview"

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        with Horizontal(id="charts"):
            yield Plot(id="risk", classes="titled")
            yield Plot(id="trust", classes="titled")
        with Horizontal(id="lists"):
            yield Table("worst-classes", "Worst classes")
            yield Table("confusions", "Commonest confusions", "No errors are known.")

    def fill(self) -> None:
        evaluation = self.context.results.evaluation
        self.query_one("#headline", Static).update(render.headline(evaluation))
        risk, trust = self.query(Plot)
        risk.border_title, trust.border_title = "Risk and coverage", "Trust of the predictions"
        risk.show(
            partial(render.risk_chart, evaluation) if evaluation.labelled else lambda _: Text("It needs labels.", "dim")
        )
        trust.show(partial(render.trust_chart, evaluation))
        shown = ("Class", "Precision", "Recall") if evaluation.labelled else ("Class", "Predicted", "Trust")
        classes, confusions = self.query(Table)
        classes.show([column for column in render.CLASS_COLUMNS if column.heading in shown], evaluation.worst_classes())
        confusions.show(_CONFUSION_COLUMNS, evaluation.confusions)
        self.is_filled = True

    @on(Table.Chosen)
    def _open(self, message: Table.Chosen) -> None:
        row = message.row
        if isinstance(row, Confusion):
            self.post_message(ShowPredictions(Selection(confusion=row)))
        else:
            self.post_message(ShowPredictions(Selection.of_class(row)))
