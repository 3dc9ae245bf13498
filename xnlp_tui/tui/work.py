"""Slow work in threads. A worker never touches a widget: it posts messages, and the app acts on them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from textual.app import App
from textual.dom import DOMNode
from textual.message import Message
from textual.worker import Worker, get_current_worker

from xnlp_tui.core.errors import EXPECTED, describe
from xnlp_tui.core.events import Event, Notice, Progress, listening
from xnlp_tui.render.parts.text import inert

Result = TypeVar("Result")

_QUIET = "quiet"
_PATIENCE = 0.12  # seconds before work shows, and between its reports


@dataclass
class Said(Message):
    worker: Worker[Any]
    event: Notice | Progress


@dataclass
class Finished(Message):
    worker: Worker[Any]
    then: Callable[[], object]


class Cancelled(Message):
    pass


class _CancelledError(Exception):
    pass


def start(
    node: DOMNode,
    name: str,
    work: Callable[[], Result],
    then: Callable[[Result], object],
    failed: Callable[[str], object] | None = None,
    quiet: bool = False,
) -> None:
    """It replaces the node's earlier work of that name. Quiet work shows no progress, and Escape leaves it alone."""
    app = node.app

    def run() -> None:
        worker, reported = get_current_worker(), time.monotonic()

        def listen(event: Event) -> None:
            nonlocal reported
            if worker.is_cancelled:
                raise _CancelledError
            if isinstance(event, Notice):
                app.post_message(Said(worker, event))
            elif isinstance(event, Progress) and (not event.done or time.monotonic() - reported > _PATIENCE):
                reported = time.monotonic()
                app.post_message(Said(worker, event))

        try:
            with listening(listen):
                app.post_message(Finished(worker, partial(then, work())))
        except _CancelledError:
            pass
        except EXPECTED as error:
            app.post_message(Finished(worker, partial(failed or partial(complain, app), describe(error))))

    worker = node.run_worker(run, name, name, _QUIET if quiet else name, thread=True, exclusive=True)
    if not quiet:
        app.set_timer(_PATIENCE, lambda: app.post_message(Said(worker, Progress("", 0, None))))


def is_shown(worker: Worker[Any]) -> bool:
    return worker.description != _QUIET and not (worker.is_finished or worker.is_cancelled)


def is_open(node: DOMNode) -> bool:
    """A closed screen stays attached for a moment, while its widgets go."""
    return node.is_attached and node.app.is_running and node.screen in node.app.screen_stack


def hide(worker: Worker[Any]) -> None:
    """Its result can arrive before Textual marks it finished, and a late report would then show it for good."""
    worker.description = _QUIET


def cancel_shown(app: App[Any]) -> bool:
    """Whether there was any such work."""
    workers = list(filter(is_shown, app.workers))
    for worker in workers:
        worker.cancel()
    app.post_message(Cancelled())
    return bool(workers)


def tell(app: App[Any], text: str) -> None:
    app.notify(inert(text).plain, markup=False)


def complain(app: App[Any], text: str) -> None:
    app.notify(inert(text).plain, title="Error", severity="error", timeout=10, markup=False)
