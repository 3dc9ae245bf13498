"""The references that too many queries have as a neighbour, and the queries that they draw and mislead."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from xnlp_tui.evaluation.hubs import Hubs, find_hubs
from xnlp_tui.evaluation.results import Results
from xnlp_tui.render.score import hubs as render
from xnlp_tui.render.score.predictions import prediction_columns
from xnlp_tui.tui import work
from xnlp_tui.tui.panes.pane import Pane
from xnlp_tui.tui.widgets.plot import Plot
from xnlp_tui.tui.widgets.table import Table


class HubsPane(Pane):
    TITLE = "Hubs"

    _listed: Results

    def compose(self) -> ComposeResult:
        yield Plot(classes="titled")
        with Container(classes="split"):
            yield Table("hubs", "Top hubs")
            yield Table("attracted", "The queries that it attracts, the misled first")

    def fill(self) -> None:
        results = self.context.results
        work.start(
            self,
            "Finding hubs",
            partial(find_hubs, results),
            partial(self._list, results),
        )

    def step_out(self) -> bool:
        inside = self.query_one("#attracted").has_focus
        self.query_one("#hubs").focus()
        return inside

    def _list(self, results: Results, hubs: Hubs) -> None:
        self._listed, self.is_filled = results, True
        plot = self.query_one(Plot)
        plot.border_title = render.skewness(results.evaluation)
        plot.show(partial(render.histogram, hubs, results.evaluation.k))
        self.query_one("#hubs", Table).show(render.hub_columns(results), hubs.top)

    @on(Table.Highlighted, "#hubs")
    def _list_queries(self, message: Table.Highlighted) -> None:
        if (hub := message.table.current) is message.row and hub:
            self.query_one("#attracted", Table).show(prediction_columns(self._listed), hub.attracted)

    @on(Table.Chosen, "#hubs")
    def _enter(self) -> None:
        self.query_one("#attracted").focus()

    @on(Table.Chosen, "#attracted")
    def _explain(self, message: Table.Chosen) -> None:
        self.explain(self._listed, message.row)
