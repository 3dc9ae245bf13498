"""Text that scrolls, by j and k too."""

from textual.binding import Binding
from textual.containers import VerticalScroll


class Reader(VerticalScroll):
    BINDINGS = [
        Binding("j", "scroll_down", system=True, show=False),
        Binding("k", "scroll_up", system=True, show=False),
    ]
