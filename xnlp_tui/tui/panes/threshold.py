"""What each threshold would accept, and the key that certifies one."""

from functools import partial
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from xnlp_tui.api.options import say
from xnlp_tui.calibration import certification as calibration
from xnlp_tui.calibration.thresholds import Thresholds, thresholds_of
from xnlp_tui.core.files import check_input
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.render import policy as render
from xnlp_tui.render.numbers import share
from xnlp_tui.render.predictions import prediction_columns
from xnlp_tui.render.text import inert
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.prompt import Prompt, typed_path
from xnlp_tui.tui.dialogs.statement import Statement
from xnlp_tui.tui.panes.pane import Pane
from xnlp_tui.tui.widgets.plot import Plot
from xnlp_tui.tui.widgets.table import Table


class ThresholdPane(Pane):
    TITLE = "Threshold"
    BINDINGS = [
        Binding("right,l", "move(1)", "Move", key_display="← →", priority=True, tooltip="Accept more, or fewer"),
        Binding("left,h", "move(-1)", "Accept fewer", show=False, priority=True),
        Binding("shift+right,L", "move(10)", "Accept many more", show=False, priority=True),
        Binding("shift+left,H", "move(-10)", "Accept many fewer", show=False, priority=True),
        Binding("c", "certify", "Certify and save", tooltip="Certify a threshold, and save it as a policy"),
    ]

    _thresholds: Thresholds | None = None
    _place = 0

    def compose(self) -> ComposeResult:
        yield Static(id="figures")
        with Container(classes="split"):
            yield Plot(classes="titled")
            yield Table("accepted", "Accepted, the least confident first")

    def fill(self) -> None:
        context = self.context
        work.start(
            self, "Measuring", partial(thresholds_of, context.session, context.results, context.settings), self._list
        )

    def action_move(self, step: int) -> None:
        if thresholds := self._thresholds:
            self._place = max(0, min(self._place + step, len(thresholds.cuts) - 1))
            cut = thresholds.cuts[self._place]
            self.query_one("#figures", Static).update(render.cut_figures(thresholds, cut))
            self.query_one(Plot).show(partial(render.cut_chart, thresholds, cut))
            columns = prediction_columns(thresholds.results)
            self.query_one(Table).show(columns, thresholds.accepted(cut))

    def action_certify(self) -> None:
        if self._thresholds:
            hint = "Such as 2%. The loosest threshold that passes an exact test is saved."
            goal = share(self._thresholds.cuts[self._place].bound or calibration.USUAL_MAX_ERROR)
            self.app.push_screen(
                Prompt("The most error among accepted rows", calibration.parse_share, self._find_rows, goal, hint)
            )

    def _find_rows(self, max_error: float) -> None:
        def existing(text: str) -> Path:
            check_input(typed_path(text))
            return typed_path(text)

        if "test" in self.context.session.run.splits:
            self._certify(max_error, None)
        else:
            hint = "This run has no test split, and rows that it has seen cannot certify it."
            self.app.push_screen(
                Prompt("A file of labelled rows", existing, partial(self._certify, max_error), hint=hint)
            )

    def _certify(self, max_error: float, labelled: Path | None) -> None:
        session, settings = self.context.session, self.context.settings

        def certify() -> tuple[Policy, Path]:
            split = calibration.calibration_rows(session, labelled, session.run.manifest.reading)
            policy, notes = calibration.calibrate(session, split, settings, max_error, calibration.USUAL_DELTA)
            say(notes)
            return policy, calibration.save_beside(session.run, policy)

        def certified(saved: tuple[Policy, Path]) -> None:
            where = Text.assemble(("Saved as ", "dim"), inert(f"{saved[1]}\n"))
            self.app.push_screen(Statement("Certified", where, render.certificate(saved[0])))

        work.start(self, "Certifying", certify, certified)

    def _list(self, thresholds: Thresholds) -> None:
        self._thresholds, self._place, self.is_filled = thresholds, thresholds.first_shown(), True
        self.query_one(Plot).border_title = inert(f"By {thresholds.method}")
        self.action_move(0)

    @on(Table.Chosen)
    def _explain(self, message: Table.Chosen) -> None:
        if self._thresholds:
            self.explain(self._thresholds.results, message.row)
