"""A whole report: its answer, a few figures, and sections of whatever the terminal can print."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

from markupsafe import Markup
from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.core.version import VERSION
from xnlp_tui.render.html.listing import Listing
from xnlp_tui.render.html.markup import environment, part
from xnlp_tui.render.html.plot import plot
from xnlp_tui.render.parts.chart import Chart
from xnlp_tui.render.parts.sheet import Facts, Printed
from xnlp_tui.render.terms import terms_in

MOST_BYTES = 4_700_000  # of the sections, so that a page is under 5 MB

Block = RenderableType | Listing[Any] | Markup


class Tile(NamedTuple):
    figure: str
    meaning: str
    tone: str = ""  # good, bad or warn


class Section(NamedTuple):
    title: str
    meaning: str
    blocks: Sequence[Block]
    is_half: bool = False  # two such share a line where there is room

    @property
    def takes_the_rest(self) -> bool:
        return any(isinstance(block, Listing) and block.most_bytes is None for block in self.blocks)


@dataclass(frozen=True)
class Page:
    verb: str
    title: str
    subtitle: str
    answer: str
    sentences: Sequence[str] = ()
    tone: str = ""  # of the answer: good, bad or warn
    warnings: Sequence[str] = ()  # shown before the answer
    commands: Sequence[tuple[str, str]] = ()  # each with its purpose first
    notes: Sequence[str] = ()
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()
    holds_texts: bool = True

    def html(self) -> str:
        folder = files("xnlp_tui.render.html") / "templates"
        style, script = ((folder / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
        bodies, room = [Markup()] * len(self.sections), MOST_BYTES
        for place, section in sorted(enumerate(self.sections), key=lambda each: each[1].takes_the_rest):
            for block in section.blocks:
                bodies[place] += (markup := Markup().join(_html(block, room)))
                room -= len(markup.encode())
        headings = (
            column.heading
            for section in self.sections
            for block in section.blocks
            for column in (block.columns if isinstance(block, Listing) else ())
        )
        return (environment().get_template("page.html")).render(
            page=self,
            sections=list(zip(self.sections, bodies, strict=True)),
            terms=terms_in(" ".join(headings)),
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=VERSION,
        )


def _html(block: Block, room: int) -> Iterator[Markup]:
    match block:
        case Markup():
            yield block
        case Listing():
            yield block.html(room)
        case Chart():
            yield plot(block)
        case Group():
            yield from (each for inner in block.renderables for each in _html(inner, room))
        case Printed():
            yield Listing(block.columns, block.rows, len(block.rows)).html(room)
        case Facts():
            yield part("facts", block.pairs)
        case Text() if block.plain.startswith("\n"):  # a heading
            yield part("subheading", block[1:])
        case Text() | str():
            yield from (part("paragraph", line) for line in (Text() + block).split() if line)
        case _:
            raise TypeError(f"a page cannot show {block!r}")
