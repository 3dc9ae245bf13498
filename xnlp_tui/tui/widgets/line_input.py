"""A one-line input that takes no control characters, and does not blink: an idle app sends nothing."""

from textual.suggester import Suggester
from textual.widgets import Input

from xnlp_tui.render.parts.text import inert


class LineInput(Input):
    def __init__(
        self, value: str = "", placeholder: str = "", id: str | None = None, suggester: Suggester | None = None
    ) -> None:
        super().__init__(value, placeholder, id=id, suggester=suggester, compact=True)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return inert(value).plain
