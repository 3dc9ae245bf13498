"""A job's process: waits its turn, makes the run, and reports as it goes. Its standard streams are the log."""

import sys
import threading
import time
import traceback
from dataclasses import replace

from xnlp_store.locks import open_lock, take
from xnlp_tui.core.errors import EXPECTED, describe
from xnlp_tui.core.events import Epoch, Event, Notice, Progress, listening
from xnlp_tui.core.home import home
from xnlp_tui.jobs.job import LIVE, Job, Status, find_job, list_jobs
from xnlp_tui.training.demo import make_demo
from xnlp_tui.training.run_cache import make_run

_PAUSE = 0.25  # seconds between looks at the queue, and between reports


class _Reporter:
    def __init__(self, job: Job) -> None:
        self._job, self.status, self._reported = job, Status("running"), 0.0
        self._started: dict[str, float] = {}  # by task, the outermost first

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            _log(f"note: {event.text}")
        elif isinstance(event, Epoch):
            _log(str(event))
            self.report(replace(self.status, epochs=[*self.status.epochs, event]))
        else:
            self._advance(event)

    def report(self, status: Status) -> None:
        self.status, self._reported = status, time.monotonic()
        self._job.report(status)

    def _advance(self, event: Progress) -> None:
        now, is_new = time.monotonic(), event.task not in self._started
        started = self._started.setdefault(event.task, now)
        is_outermost = event.task == next(iter(self._started))
        if is_new and not event.finished and (is_outermost or event.announce):
            _log(event.task)
        if event.finished:
            del self._started[event.task]
        elif is_outermost and (is_new or now - self._reported > _PAUSE):
            fraction = event.done / event.total if event.total else None
            left = (now - started) * (1 - fraction) / fraction if fraction else None
            self.report(replace(self.status, task=event.task, fraction=fraction, seconds_left=left))


def _log(line: str) -> None:
    print(time.strftime("%H:%M:%S"), line, file=sys.stderr, flush=True)


def _has_turn(job: Job) -> bool:
    processes = {listed.job: listed.job.process() for listed in list_jobs() if listed.status.state in LIVE}
    waiting = {other: process.queued for other, process in processes.items() if process}
    return job not in processes or (job in waiting and min(waiting, key=waiting.__getitem__) == job)


def run(job: Job) -> None:
    request, reporter = job.order().request, _Reporter(job)
    threading.Thread(target=job.beat, daemon=True).start()
    while not _has_turn(job):
        time.sleep(_PAUSE)
    with open_lock(home("jobs", "cores.lock")) as cores, listening(reporter):
        take(cores, wait=True)  # without locks, the queue alone keeps jobs apart
        reporter.report(reporter.status)
        try:
            recipe = request.recipe
            made = make_run(recipe, request.output, request.force, request.hardware) if recipe else make_demo()
        except Exception as error:
            _log(f"error: {describe(error) if isinstance(error, EXPECTED) else traceback.format_exc()}")
            reporter.report(Status("failed", epochs=reporter.status.epochs, error=describe(error)))
            sys.exit(1)
        _log(f"done: {made.path.absolute()}")
        reporter.report(Status("done", epochs=reporter.status.epochs, run=str(made.path.absolute())))


if __name__ == "__main__":
    run(find_job(int(sys.argv[1])))
