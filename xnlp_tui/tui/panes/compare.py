"""This view beside another view or run, and the rows on which they differ."""

from dataclasses import replace
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from xnlp_tui.evaluation.comparison import Comparison, compare
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.methods import BEST
from xnlp_tui.render import comparison as render
from xnlp_tui.runs.listing import run_files, summarise_all
from xnlp_tui.runs.run import Run
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.choice import Choice
from xnlp_tui.tui.panes.pane import Pane
from xnlp_tui.tui.widgets.table import Table

Other = tuple[Path | None, str | None]  # another run's file, or None for this one; and a view


class ComparePane(Pane):
    TITLE = "Compare"
    BINDINGS = [
        Binding("c", "choose", "Choose B", tooltip="Choose the view or run to compare with"),
        Binding("b", "explain_other", "Explain B", tooltip="Explain this row as B sees it"),
    ]

    _other: Other | None = None
    _comparison: Comparison | None = None

    def compose(self) -> ComposeResult:
        yield Static(Text("Press c to choose another view or run.", "dim"), id="figures")
        yield Table("differences", "Rows that they predict differently")

    def fill(self) -> None:
        if other := self._other or next(iter(self._own_views()), None):
            self.compare_with(other)

    def compare_with(self, other: Other) -> None:
        context, (path, view) = self.context, other

        def run() -> Comparison:
            return compare(
                context.results,
                Session(Run(path)) if path else context.session,
                replace(context.settings, view=view, method=BEST),
            )

        def compared(comparison: Comparison) -> None:
            self._other, self._comparison, self.is_filled = other, comparison, True
            names = context.session.run.path.name, (path or context.session.run.path).name
            self.query_one(Static).update(render.side_by_side(comparison, *names))
            table = self.query_one(Table)
            table.empty = "They agree on every row."
            table.show(render.difference_columns(comparison), comparison.differing)

        work.start(self, "Comparing", run, compared)

    def action_choose(self) -> None:
        own = self.context.session.run

        def options() -> list[tuple[str, Other]]:
            paths = [path for path in run_files(self.context.folder) if path.resolve() != own.path.resolve()]
            runs = sorted(summarise_all(paths), key=lambda run: not set(run.classes) & set(own.classes))
            others = [(Path(run.path), view.name) for run in runs for view in run.views]
            return [
                (f"{path.name if path else 'this run'}: {view}", (path, view))
                for path, view in [*self._own_views(), *others]
            ]

        def offer(found: list[tuple[str, Other]]) -> None:
            if found:
                self.app.push_screen(Choice("Compare with", found, self.compare_with, self._other))
            else:
                work.tell(self.app, "There is no other view or run at hand. Start a job to make one.")

        work.start(self, "Listing runs", options, offer)

    def action_explain_other(self) -> None:
        if self._comparison and (place := self.query_one(Table).current) is not None:
            self.explain(self._comparison.second, place)

    @on(Table.Chosen)
    def _explain(self, message: Table.Chosen) -> None:
        if self._comparison:
            self.explain(self._comparison.first, message.row)

    def _own_views(self) -> list[Other]:
        results = self.context.results
        return [
            (None, view) for view in self.context.session.run.views_of(results.split) if view != results.evaluation.view
        ]
