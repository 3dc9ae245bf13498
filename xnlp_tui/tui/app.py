"""The app: its first screen, its global keys, and what its workers report."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen
from textual.worker import Worker

from xnlp_store.reader import is_hdf5
from xnlp_tui.core.events import Notice
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.help import Help, described_keys
from xnlp_tui.tui.screens.home import HomeScreen
from xnlp_tui.tui.screens.page import Page
from xnlp_tui.tui.widgets.title_bar import TitleBar


class XnlpApp(App[None]):
    TITLE = "xnlp"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide"), (180, "-widest")]
    BINDINGS = [
        Binding("question_mark", "help", "Help", tooltip="Explain this screen's terms, and list the keys"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, place: Path) -> None:
        super().__init__()
        self.animation_level = "none"  # every frame would cross the network
        self._place = place
        self._told: set[str] = set()
        self._activities: dict[Worker[Any], str] = {}

    def get_default_screen(self) -> Screen[None]:
        return HomeScreen(self._place if self._place.is_dir() else Path())

    def on_mount(self) -> None:
        home = self.screen
        if isinstance(home, HomeScreen) and self._place.is_file():
            is_run = self._place.suffix.lower() == ".h5" or is_hdf5(self._place)
            (home.open_run if is_run else home.action_new_job)(self._place)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for node, binding, keys in described_keys(screen):
            yield SystemCommand(
                binding.tooltip or binding.description, keys, partial(self.run_action, binding.action, node)
            )
        for name, action in screen.commands() if isinstance(screen, Page) else ():
            yield SystemCommand(name, "", partial(self.run_action, action, screen))
        yield SystemCommand("Change the theme", "", self.action_change_theme)

    def copy_to_clipboard(self, text: str) -> None:
        """By the escape sequence OSC 52, which crosses SSH."""
        super().copy_to_clipboard(text.encode(errors="replace").decode())
        work.tell(self, "Copied, if your terminal allows it.")

    def action_help(self) -> None:
        self.push_screen(Help(self.screen))

    def on_said(self, message: work.Said) -> None:
        event, worker = message.event, message.worker
        if isinstance(event, Notice):
            if event.text not in self._told:
                work.tell(self, event.text)
            self._told.add(event.text)
        elif work.is_shown(worker):
            share = f" {event.done / event.total:.0%}" if event.total else ""
            self._activities[worker] = (
                f"{event.task}{share}" if event.task else self._activities.get(worker, worker.name)
            )
            if not event.task or event.done:
                self.show_activity()

    def on_finished(self, message: work.Finished) -> None:
        work.hide(message.worker)
        self.show_activity()
        if not message.worker.is_cancelled and work.is_open(message.worker.node):
            message.then()

    def show_activity(self) -> None:
        self._activities = {worker: text for worker, text in self._activities.items() if work.is_shown(worker)}
        for screen in self.screen_stack:
            for bar in screen.query(TitleBar):
                bar.activity = next(reversed(self._activities.values()), "")

    def on_cancelled(self, _: work.Cancelled) -> None:
        self.show_activity()
