"""A job's folder. Its process holds a lock for as long as it lives, so a death that left no word is still seen.

Where the file system has no locks, a heartbeat shows it.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Literal, NoReturn

import msgspec

from xnlp_store.locks import Lock, locked, open_lock, take
from xnlp_tui.core.documents import read_document, write_document
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import Epoch
from xnlp_tui.core.home import home
from xnlp_tui.jobs.request import Request

State = Literal["queued", "running", "done", "failed", "cancelled"]
LIVE = ("queued", "running")

_LOG_TAIL = 200_000  # bytes
_BEAT, _LONGEST_SILENCE = 2, 120  # seconds


@dataclass(frozen=True)
class Order:
    request: Request
    folder: Path  # that relative paths start from
    created: str


@dataclass(frozen=True)
class Process:
    host: str
    pid: int
    queued: float  # when; earlier jobs go first


@dataclass(frozen=True)
class Status:
    state: State = "queued"
    task: str = ""
    fraction: float | None = None  # of the task
    seconds_left: float | None = None  # at most: a training may stop early
    epochs: list[Epoch] = field(default_factory=list)
    run: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Job:
    id: int
    folder: Path

    def order(self) -> Order:
        return read_document(self.folder / "order.json", Order)

    def process(self) -> Process | None:
        with suppress(FileNotFoundError):
            return read_document(self.folder / "process.json", Process)
        return None

    def is_alive(self) -> bool:
        with open_lock(self.folder / "lock") as file:
            lock = take(file, shared=True)
        return self._is_beating() if lock is Lock.UNSUPPORTED else lock is Lock.BUSY

    def beat(self) -> NoReturn:
        """For a thread of the job's process."""
        while True:
            with suppress(OSError):
                (self.folder / "heartbeat").touch()
            time.sleep(_BEAT)

    def _is_beating(self) -> bool:
        try:
            silence = time.time() - (self.folder / "heartbeat").stat().st_mtime
        except FileNotFoundError:
            return False
        if (process := self.process()) and process.host == socket.gethostname():
            try:
                os.kill(process.pid, 0)
            except (ProcessLookupError, PermissionError):  # the number is free, or has gone to another user
                return False
        return silence < _LONGEST_SILENCE

    def status(self) -> Status:
        alive = self.is_alive()  # first, or a job that ends between the two reads would seem to have been killed
        status = read_document(self.folder / "status.json", Status)
        if alive or status.state not in LIVE:
            return status
        stopped = Status("cancelled", epochs=status.epochs)
        if (self.folder / "cancelled").exists():
            return stopped
        return replace(stopped, state="failed", error="its process was killed, or the machine stopped")

    def report(self, status: Status) -> None:
        write_document(self.folder / "status.json", status)

    def log(self) -> str:
        """Its end, where it is long."""
        with (self.folder / "log.txt").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
            return log.read().decode(errors="replace")

    def cancel(self) -> None:
        """A kill loses nothing, since every write is atomic."""
        process, state = self.process(), self.status().state
        if state not in LIVE or process is None:
            raise XnlpError(f"job {self.id} is {state}, so there is nothing to cancel")
        if process.host != socket.gethostname():
            raise XnlpError(f"job {self.id} runs on {process.host}; cancel it there")
        (self.folder / "cancelled").touch()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        (self.folder / "heartbeat").unlink(missing_ok=True)
        deadline = time.monotonic() + 2
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)

    def resume(self) -> None:
        if (state := self.status().state) not in ("failed", "cancelled"):
            raise XnlpError(f"job {self.id} is {state}; only a failed or cancelled job can be resumed")
        self._launch(self.order())

    def _launch(self, order: Order) -> None:
        with (
            locked(self.folder / "process.json"),
            open_lock(self.folder / "lock") as lock,
            (self.folder / "log.txt").open("ab") as log,
        ):
            for pause in 0, 0.01, 0.05, 0.2:  # whoever asks if the job is alive holds the lock for an instant
                time.sleep(pause)
                if (taken := take(lock)) is not Lock.BUSY:
                    break
            if taken is Lock.BUSY or (taken is Lock.UNSUPPORTED and self._is_beating()):
                raise XnlpError(f"job {self.id} is already under way")
            for stale in "cancelled", "process.json":
                (self.folder / stale).unlink(missing_ok=True)
            (self.folder / "heartbeat").touch()
            self.report(Status())
            write_document(self.folder / "order.json", order)
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "xnlp_tui.jobs.runner", str(self.id)],
                cwd=order.folder,
                env=os.environ | {"XNLP_HOME": str(home())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            write_document(self.folder / "process.json", Process(socket.gethostname(), child.pid, time.time()))
        threading.Thread(target=child.wait, daemon=True).start()  # leaves no zombie


@dataclass(frozen=True)
class Listed:
    job: Job
    order: Order
    status: Status


def submit(request: Request) -> Job:
    if request.recipe:
        request.recipe.check(request.output, request.force)
    home("jobs").mkdir(parents=True, exist_ok=True)
    for number in count(1 + max(_numbers(), default=0)):
        job = Job(number, home("jobs", str(number)))
        with suppress(FileExistsError):
            job.folder.mkdir()
            break
    job._launch(Order(request, Path.cwd(), datetime.now(UTC).isoformat(timespec="seconds")))
    return job


def find_job(number: int) -> Job:
    if not (folder := home("jobs", str(number))).joinpath("order.json").exists():
        raise XnlpError(f"there is no job {number}; `xnlp jobs` lists them")
    return Job(number, folder)


def list_jobs() -> list[Listed]:
    """Newest first. A folder that is half made, or half removed, is no job."""
    listed = []
    for number in sorted(_numbers(), reverse=True):
        with suppress(XnlpError, OSError, ValueError, msgspec.ValidationError):
            job = find_job(number)
            listed.append(Listed(job, job.order(), job.status()))
    return listed


def _numbers() -> list[int]:
    return [int(folder.name) for folder in home("jobs").glob("*") if folder.name.isdecimal()]
