"""The audit's findings as a queue. One key decides each, and every decision is saved at once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.widgets import Static

from xnlp_tui.auditing.decisions import Decision, Decisions, Review
from xnlp_tui.auditing.findings import KINDS, Finding
from xnlp_tui.auditing.ranking import Audit, audit
from xnlp_tui.core.errors import EXPECTED, describe
from xnlp_tui.render import audit as render
from xnlp_tui.render.explanation import excerpt
from xnlp_tui.render.sheet import Column
from xnlp_tui.render.text import inert
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.choice import Choice
from xnlp_tui.tui.dialogs.corrections import Corrections
from xnlp_tui.tui.dialogs.full_text import FullText
from xnlp_tui.tui.panes.pane import Pane, ShowComparison
from xnlp_tui.tui.widgets.reader import Reader
from xnlp_tui.tui.widgets.table import Table


class ReviewPane(Pane):
    TITLE = "Review"
    BINDINGS = [
        Binding("space", "decide('keep')", "Keep", tooltip="Keep this row as it is"),
        Binding("r", "relabel", "Relabel", tooltip="Give this row the suggested label"),
        Binding("R", "choose_label", "Choose a label", show=False),
        Binding("d", "decide('drop')", "Drop", tooltip="Drop this row"),
        Binding("u", "undo", "Undo", tooltip="Undo the last decision"),
        Binding("w", "write", "Write", tooltip="Write a corrected copy of the file"),
        Binding("t", "retrain", "Retrain", tooltip="Retrain on the corrected copy, and compare"),
        Binding("right,l", "kind(1)", "Kind", key_display="← →", priority=True, tooltip="Next kind of finding"),
        Binding("left,h", "kind(-1)", "Previous kind of finding", show=False, priority=True),
    ]

    _audit: Audit | None = None
    _kind = KINDS[0]

    def compose(self) -> ComposeResult:
        yield Static(Text("Auditing the rows…", "dim"), id="kinds", classes="line")
        with Container(classes="split"):
            yield Table("findings")
            with Vertical(id="finding", classes="titled"):
                with Reader(can_focus=False):
                    yield Static(id="text")
                yield Static(id="evidence")
                yield Table("related")

    def fill(self) -> None:
        session = self.context.session
        if self._audit is None:  # it does not depend on the split, the view or k
            self._review, self._corrections = Review(session.run), Corrections(self, session.run)
            work.start(self, "Auditing", lambda: (audit(session), self._review.read()), self._open)
        else:
            self.is_filled = True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._audit is not None

    def step_out(self) -> bool:
        inside = self.query_one("#related").has_focus
        self.focus_first()
        return inside

    def action_kind(self, step: int) -> None:
        self._list(KINDS[(KINDS.index(self._kind) + step) % len(KINDS)])

    def action_decide(self, action: str, label: str | None = None) -> None:
        if finding := self._current():
            decision = Decision.of(finding, action, label)
            if self._save(partial(self._review.decide, decision)):
                self.query_one("#findings", Table).action_move(1)

    def action_relabel(self) -> None:
        if (finding := self._current()) and finding.suggested:
            self.action_decide("relabel", finding.suggested)
        else:
            self.action_choose_label()

    def action_choose_label(self) -> None:
        if self._audit and (finding := self._current()):
            options = [(name, name) for name in self._audit.pool.labels.names]
            self.app.push_screen(Choice("Relabel as", options, partial(self.action_decide, "relabel"), finding.label))

    def action_undo(self) -> None:
        if not (self._audit and self._decisions.decisions):
            work.tell(self.app, "There is nothing to undo.")
        elif self._save(partial(self._review.undo, last := self._decisions.decisions[-1])):
            table, rank = self.query_one("#findings", Table), self._audit.rank_of(self._kind, last.split, last.row)
            if rank is None:
                work.tell(self.app, f"Undid the decision on {last.split} row {last.row}.")
            else:
                table.move_to(table.rows.index(rank))

    def action_write(self) -> None:
        self._corrections.write(self._decisions)

    def action_retrain(self) -> None:
        def compare(retrained: Path) -> None:
            self.post_message(ShowComparison(retrained))

        self._corrections.retrain(self._decisions, lambda request: self.context.start_job(request, compare))

    def _open(self, found: tuple[Audit, Decisions]) -> None:
        (self._audit, decisions), self.is_filled = found, True
        self._keep(decisions)
        self._list(next(filter(self._audit.count, KINDS), KINDS[0]))
        self.refresh_bindings()

    def _list(self, kind: str) -> None:
        if (found := self._audit) is None:
            return
        self._kind, table = kind, self.query_one("#findings", Table)
        self.query_one("#kinds", Static).update(render.kind_bar(found, kind))
        table.empty = f"No {render.TITLES[kind][0].lower()} were found."
        columns: list[Column[Finding]] = render.finding_columns(found.finding(kind, 0)) if found.count(kind) else []
        decided: Column[Finding] = Column(
            "Decision", lambda each: self._standing.get((each.split, each.row)), render.decided, whole=True
        )
        table.show(
            [column.through(partial(found.finding, kind)) for column in [decided, *columns]], range(found.count(kind))
        )
        table.move_to(found.first_undecided(kind, self._standing))

    def _current(self) -> Finding | None:
        rank = self.query_one("#findings", Table).current
        return None if self._audit is None or rank is None else self._audit.finding(self._kind, rank)

    def _save(self, write: Callable[[], Decisions]) -> bool:
        """Not in a worker: the next key must find this decision on disk."""
        try:
            self._keep(write())
        except EXPECTED as error:
            work.complain(self.app, f"Nothing was saved: {describe(error)}")
            return False
        self.query_one("#findings", Table).redraw()
        return True

    def _keep(self, decisions: Decisions) -> None:
        self._decisions, self._standing = decisions, decisions.standing()
        self.query_one("#findings").border_title = render.tally(list(self._standing.values()))

    @on(Table.Highlighted, "#findings")
    def _show_finding(self) -> None:
        finding = self._current()
        self.query_one("#finding").border_title = inert(render.row_title(finding)) if finding else None
        self.query_one("#text", Static).update(
            excerpt(finding.text, 2_000) if finding and finding.text is not None else ""
        )
        self.query_one("#evidence", Static).update(inert(finding.evidence if finding else "", "yellow"))
        self.query_one("#related", Table).show(render.RELATED_COLUMNS, finding.related if finding else [])

    @on(Table.Chosen)
    def _read_in_full(self, message: Table.Chosen) -> None:
        if row := (message.row if message.table.id == "related" else self._current()):
            self.app.push_screen(FullText(render.row_title(row), row.text))
