"""What every full screen has: Escape stops work first, and goes back second."""

from collections.abc import Iterator

from textual.binding import Binding
from textual.screen import Screen

from xnlp_tui.tui import work


class Page(Screen[None]):
    BINDINGS = [Binding("escape", "escape", "Back", show=False, tooltip="Cancel the work under way, or go back")]

    def commands(self) -> Iterator[tuple[str, str]]:
        """The names and actions of those that the palette offers, though they have no key."""
        return iter(())

    def action_escape(self) -> None:
        if work.cancel_shown(self.app):
            work.tell(self.app, "Cancelled.")
        else:
            self.go_back()

    def go_back(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.dismiss()
