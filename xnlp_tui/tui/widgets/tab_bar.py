"""A few numbered tabs on one line, and the pages of the open one on the next."""

from collections.abc import Mapping, Sequence

from rich.style import Style
from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget


class TabBar(Widget):
    active = reactive(0)  # a page, counted through all the tabs

    def __init__(self, tabs: Mapping[str, Sequence[str]]) -> None:
        """The titles of each tab's pages."""
        super().__init__()
        self._names = list(tabs)
        self._pages = [(tab, title) for tab, titles in enumerate(tabs.values()) for title in titles]

    def page_for(self, tab: int) -> int:
        """The tab's first page, or its next one if it is open."""
        own = self._pages_of(tab)
        return own[(own.index(self.active) + 1) % len(own)] if self.active in own else own[0]

    def render(self) -> Text:
        opened, _ = self._pages[self.active]
        tabs = (
            _link(f" {tab + 1} {name} ", self._pages_of(tab)[0], Style(bold=tab == opened, reverse=tab == opened))
            for tab, name in enumerate(self._names)
        )
        own = self._pages_of(opened)
        pages = Text("  ").join(
            _link(f"▸{title}", page, Style(bold=True))
            if page == self.active
            else _link(f" {title}", page, Style(dim=True))
            for page, (_, title) in enumerate(self._pages)
            if page in own
        )
        hint = f"    {opened + 1} again for the next"
        if len(own) > 1 and pages.cell_len + len(hint) <= self.size.width:
            pages.append(hint, "dim italic")
        return Text("\n", no_wrap=True).join([Text().join(tabs), pages])

    def _pages_of(self, tab: int) -> list[int]:
        return [page for page, (owner, _) in enumerate(self._pages) if owner == tab]


def _link(text: str, page: int, style: Style) -> Text:
    return Text.assemble((text, style + Style(meta={"@click": f"screen.show_page({page})"})))
