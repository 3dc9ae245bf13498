"""One job: its curves, its time left and its log."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.progress_bar import ProgressBar
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Footer, Static

from xnlp_tui.jobs.job import LIVE, Job, Status
from xnlp_tui.render import jobs as render
from xnlp_tui.render.parts.text import inert, one_line
from xnlp_tui.tui import work
from xnlp_tui.tui.screens.page import Page
from xnlp_tui.tui.widgets.plot import Plot
from xnlp_tui.tui.widgets.reader import Reader
from xnlp_tui.tui.widgets.title_bar import TitleBar


class JobScreen(Page):
    BINDINGS = [
        Binding("enter", "open", "Open the run"),
        Binding("c", "cancel", "Cancel the job"),
        Binding("r", "resume", "Resume"),
        Binding("y", "copy", "Copy the command"),
    ]

    def __init__(self, job: Job, open_run: Callable[[Path], None], opens_when_done: bool) -> None:
        super().__init__()
        self._opens_when_done = opens_when_done
        self._job, self._request, self._open_run = job, job.order().request, open_run
        self.status, self._log_text = Status(), ""

    def compose(self) -> ComposeResult:
        yield TitleBar(f"Job {self._job.id}: {self._request.title}")
        yield Static(one_line(render.command_line(self._request), 400, "dim"), classes="line")
        yield Static(id="state")
        yield Static(id="bar", classes="line")
        with Horizontal(id="curves"):
            yield Plot(id="loss")
            yield Plot(id="dev")
        with Reader(classes="titled") as log:
            log.border_title = "Log"
            yield Static(id="log")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show_status(self.status)
        self._look()
        self.set_interval(0.5, self._look)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        states = {"open": ("done",), "cancel": LIVE, "resume": ("failed", "cancelled")}
        return action not in states or self.status.state in states[action]

    def action_open(self) -> None:
        self.dismiss()
        self._open_run(Path(self.status.run or ""))

    def action_cancel(self) -> None:
        work.start(self, "Cancelling", self._job.cancel, lambda _: self._look())

    def action_resume(self) -> None:
        work.start(self, "Resuming", self._job.resume, lambda _: self._look())

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(render.command_line(self._request))

    def _look(self) -> None:
        def vanished(message: str) -> None:
            self._show((Status("failed", error=message), self._log_text))

        work.start(self, "Following", lambda: (self._job.status(), self._job.log()), self._show, vanished, quiet=True)

    def _show(self, news: tuple[Status, str]) -> None:
        status, log = news
        if status != self.status:
            self._show_status(status)
        if log != self._log_text:
            reader, self._log_text = self.query_one(Reader), log
            follows = reader.is_vertical_scroll_end
            self.query_one("#log", Static).update(inert(log.rstrip()))
            if follows:
                reader.scroll_end(animate=False)
        if self._opens_when_done and status.state == "done" and self.is_active:
            self.action_open()

    def _show_status(self, status: Status) -> None:
        changed, self.status = status.state != self.status.state, status
        if changed:
            self.refresh_bindings()
        detail = "Press Enter to open the run." if status.state == "done" else render.progress(status)
        self.query_one("#state", Static).update(Text.assemble(render.state(status.state), "  ", inert(detail)))
        self.query_one("#bar", Static).update("" if status.fraction is None else ProgressBar(1, status.fraction))
        self.query_one("#curves").display = bool(status.epochs)
        if epochs := [epoch for epoch in status.epochs if epoch.model == status.epochs[-1].model]:
            self.query_one("#loss", Plot).show(partial(render.loss_chart, epochs))
            self.query_one("#dev", Plot).show(partial(render.dev_chart, epochs))
