"""Numbered tabs on one line, which close up to fit 80 columns."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget


class TabBar(Widget):
    active = reactive(0)

    def __init__(self, names: Sequence[str], short_names: Sequence[str]) -> None:
        super().__init__()
        self._names, self._short_names = names, short_names

    def render(self) -> Text:
        roomy = sum(len(name) + 5 for name in self._names) <= self.size.width
        tabs = []
        for place, name in enumerate(self._names if roomy else self._short_names):
            active = place == self.active
            tab = Text.assemble(
                (f" {place + 1} " if roomy else str(place + 1), "" if active else "dim"), name, " " * roomy
            )
            tab.stylize(Style(bold=active, reverse=active, meta={"@click": f"screen.show_tab({place})"}))
            tabs.append(tab)
        return Text(" ", no_wrap=True).join(tabs)
