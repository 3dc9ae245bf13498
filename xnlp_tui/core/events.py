"""How slow work tells a front end what it is doing, without knowing which one listens.

A listener runs on the thread that does the work. To cancel the work, it raises.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, though the work goes on."""

    text: str


@dataclass(frozen=True)
class Progress:
    task: str
    done: int
    total: int | None  # None where the work cannot be counted
    finished: bool = False
    announce: bool = False  # a wait that nobody expects, so that even a log says it at once


@dataclass(frozen=True)
class Epoch:
    model: str
    number: int  # from 1
    loss: float
    dev_score: float | None  # None where there are no dev rows
    seconds: float

    @property
    def measure(self) -> str:
        return "macro-F1" if self.model == "lstm" else "kNN accuracy"

    def __str__(self) -> str:
        score = "" if self.dev_score is None else f", dev {self.measure} {self.dev_score:.3f}"
        return f"{self.model} epoch {self.number}: loss {self.loss:.4g}{score} ({self.seconds:.0f} s)"


Event = Notice | Progress | Epoch
Listener = Callable[[Event], None]


def _log_notices(event: Event) -> None:
    if isinstance(event, Notice):
        logging.getLogger("xnlp").warning(event.text)


_listener: ContextVar[Listener] = ContextVar("listener", default=_log_notices)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def emit(event: Event) -> None:
    _listener.get()(event)


def notice(text: str) -> None:
    emit(Notice(text))


@contextmanager
def progress(task: str, total: int | None = None, *, announce: bool = False) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work done."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        emit(Progress(task, done, total, announce=announce))

    advance(0)
    try:
        yield advance
    finally:
        emit(Progress(task, done, total, finished=True, announce=announce))
