"""Results go to standard output; progress, notices and errors to standard error."""

import io
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console, RenderableType
from rich.text import Text

from xnlp_tui.core.documents import as_json
from xnlp_tui.core.events import Epoch, Event, Notice, Progress, listening
from xnlp_tui.render.text import inert

_WIDTH_OF_A_FILE = 120


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    is_sized = (sys.stderr if stderr else sys.stdout).isatty() or "COLUMNS" in os.environ
    return _Console(
        stderr=stderr, highlight=False, emoji=False, markup=False, width=None if is_sized else _WIDTH_OF_A_FILE
    )


def show(renderable: RenderableType) -> None:
    screen = console()
    with screen.capture() as captured:
        screen.print(renderable)
    sys.stdout.writelines(line.rstrip(" ") + "\n" for line in captured.get().splitlines())


def show_json(value: object, form: str) -> None:
    print(as_json(value, indent=2 if form == "json" else None))


def show_records(records: Iterable[object], form: str) -> None:
    """As one array, or one to a line."""
    for value in [list(records)] if form == "json" else records:
        show_json(value, form)


def complain(message: str) -> None:
    _say(console(stderr=True), "error", "bold red", message)


def suggest(purpose: str, *words: object) -> None:
    """A command to copy."""
    command = inert(shlex.join(["xnlp", *map(str, words)]))
    sys.stdout.flush()
    console(stderr=True).print(inert(f"{purpose}: ", "dim") + command, soft_wrap=True)


def _say(screen: Console, kind: str, style: str, message: str) -> None:
    screen.print(Text.assemble((f"{kind}: ", style), inert(message.replace("\n", "\\n"))), soft_wrap=True)


class _Reporter:
    """Draws a bar for each task under way, where there is a terminal to draw it on."""

    def __init__(self) -> None:
        self._screen, self._said = console(stderr=True), set[str]()
        self._tasks: dict[str, progress.TaskID] = {}
        self.bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._screen,
            transient=True,
            speed_estimate_period=3600,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._screen.is_interactive,
        )

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._advance(event)
        elif isinstance(event, Epoch):
            self._screen.print(str(event), style="dim", soft_wrap=True)
        elif isinstance(event, Notice) and event.text not in self._said:
            self._said.add(event.text)
            _say(self._screen, "note", "yellow", event.text)

    def _advance(self, event: Progress) -> None:
        if self.bars.disable:
            return
        if event.task not in self._tasks:
            self._tasks[event.task] = self.bars.add_task(inert(event.task).plain, total=event.total)
            self.bars.start()
        self.bars.update(self._tasks[event.task], completed=event.done)
        if event.finished:
            self.bars.remove_task(self._tasks.pop(event.task))
            if not self._tasks:
                self.bars.stop()


@contextmanager
def reporting() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may not be UTF-8
    reporter = _Reporter()
    try:
        with listening(reporter):
            yield
    finally:
        reporter.bars.live.stop()
