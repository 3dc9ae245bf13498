"""Jobs: a list of them, and one's progress."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from xnlp_tui.core.events import Epoch
from xnlp_tui.jobs.job import Listed, Status
from xnlp_tui.jobs.request import Request
from xnlp_tui.render.parts.chart import Axis, Chart, Series
from xnlp_tui.render.parts.numbers import duration, fixed, percent
from xnlp_tui.render.parts.sheet import Column, number
from xnlp_tui.render.parts.text import one_line
from xnlp_tui.render.runs import local_time

_STYLES = {"queued": "dim", "running": "bold yellow", "done": "green", "failed": "bold red", "cancelled": "dim"}


def state(name: str) -> Text:
    return Text(name, _STYLES[name])


def progress(status: Status) -> str:
    if status.state == "running":
        share = "" if status.fraction is None else f" {percent(status.fraction, 0)}"
        left = "" if status.seconds_left is None else f", at most {duration(status.seconds_left)} left"
        return f"{status.task or 'Starting'}{share}{left}"
    waiting = "waits for its turn" if status.state == "queued" else "can be resumed"
    return status.error or status.run or waiting


def command_line(request: Request) -> str:
    return shlex.join(["xnlp", *request.command()])


JOB_COLUMNS: list[Column[Listed]] = [
    number("Job", lambda each: each.job.id, str),
    Column("State", lambda each: each.status.state, state, whole=True),
    number("Started", lambda each: each.order.created, lambda stamp: local_time(stamp)[5:]),
    Column("What", lambda each: each.order.request.title),
    Column("Progress", lambda each: progress(each.status), one_line, stretch=True),
]


def loss_chart(epochs: Sequence[Epoch], height: int) -> Chart:
    return _by_epoch([(epoch.number, epoch.loss) for epoch in epochs], Axis(f"{epochs[0].model} loss"), height)


def dev_chart(epochs: Sequence[Epoch], height: int) -> Chart:
    points = [(epoch.number, epoch.dev_score) for epoch in epochs if epoch.dev_score is not None]
    return _by_epoch(points, Axis(f"dev {epochs[0].measure}", fixed), height)


def _by_epoch(points: Sequence[tuple[int, float]], y: Axis, height: int) -> Chart:
    x = Axis("epoch", "{:.0f}".format, 1, max(2, len(points)))
    return Chart([Series("", points), Series("", points, "bold cyan", "•")], x, y, height)
