"""A chart that is drawn anew for the height that it has."""

from collections.abc import Callable

from rich.console import RenderableType
from textual.widget import Widget


class Plot(Widget):
    _draw: Callable[[int], RenderableType] | None = None

    def show(self, draw: Callable[[int], RenderableType]) -> None:
        self._draw = draw
        self.refresh()

    def render(self) -> RenderableType:
        return self._draw(self.size.height) if self._draw else ""
