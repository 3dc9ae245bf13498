"""The page of `xnlp monitor`."""

from pathlib import Path

from markupsafe import Markup
from rich.text import Text

from xnlp_tui.monitoring.report import Monitoring, Topic
from xnlp_tui.render import monitoring as render
from xnlp_tui.render.html.listing import Listing
from xnlp_tui.render.html.page import Page, Section, Tile
from xnlp_tui.render.html.rows import Near, opened
from xnlp_tui.render.parts.sheet import Column
from xnlp_tui.render.parts.text import one_line


def monitor_page(found: Monitoring) -> str:
    sections = []
    if found.in_order > 1:
        estimate = "The mean of the model's calibrated confidence. It is too high where much is out of scope."
        novelty = "The share of rows that are more novel than nearly all the usual ones."
        sections.append(Section("Estimated accuracy", estimate, [render.accuracy_chart(found)], is_half=True))
        sections.append(Section("Out of scope", novelty, [render.novelty_chart(found)], is_half=True))
    if len(found.periods) > 1:
        why = Column("Why", render.reasons_of, stretch=True)
        periods = Listing(
            [*render.period_columns(found), why], found.periods, len(found.periods), "periods", at_first=40
        )
        sections.append(Section("Periods", f"By {found.by}. Each is tested on its own.", [periods]))
    if found.topics:
        topics = Listing(
            render.TOPIC_COLUMNS,
            found.topics,
            len(found.topics),
            "topics",
            "--format json lists all",
            detail=lambda topic: _examples(found, topic),
        )
        sections.append(Section("New topics", "Clusters of rows that are out of scope.", [topics]))
    return Page(
        "monitor",
        Path(found.source).name,
        render.subject(found),
        render.verdict(found),
        [f"{name}: {value}, {meaning}." for name, value, meaning in render.figures(found)],
        tone="bad" if found.alarm else "good",
        notes=found.notes,
        tiles=[
            Tile(f"{found.rows:,}", "rows"),
            *(Tile(value, name.lower()) for name, value, _ in render.figures(found)),
            Tile(f"{len(found.topics):,}", "new topics", "warn" * bool(found.topics)),
        ],
        sections=sections,
        holds_texts=any(topic.examples for topic in found.topics),
    ).html()


def _examples(found: Monitoring, topic: Topic) -> Markup:
    typical = [Near(Text(), one_line(text, 300), "") for text in topic.examples]
    return opened("", None, f"{render.topic_size(found, topic)}.{' The most typical:' * bool(typical)}", typical)
