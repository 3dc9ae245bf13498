"""What a reproduction found: tables, figures, and a verdict on each of the paper's claims."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from xnlp_store.atomic import replacing
from xnlp_tui.papers.grid import Setup

DASH = "–"


@dataclass(frozen=True)
class ReportTable:
    title: str
    headings: list[str]
    rows: list[list[str]]
    names: int = 1  # the columns on the left that name a row; the rest are numbers


@dataclass(frozen=True)
class Claim:
    text: str
    held: bool
    evidence: str


@dataclass(frozen=True)
class Picture:
    file: str
    caption: str


@dataclass(frozen=True)
class Report:
    title: str
    conditions: str
    tables: list[ReportTable]
    pictures: list[Picture]
    claims: list[Claim]

    def markdown(self) -> str:
        claims = [[claim.text, "Held" if claim.held else "**Did not hold**", claim.evidence] for claim in self.claims]
        tables = [ReportTable("Claims", ["The paper says", "Here", "Evidence"], claims, names=3), *self.tables]
        pictures = [f"![{picture.caption}]({picture.file})\n\n{picture.caption}" for picture in self.pictures]
        return (
            "\n\n".join([f"## {self.title}", self.conditions, *map(_markdown, tables), "### Figures", *pictures]) + "\n"
        )


def _markdown(table: ReportTable) -> str:
    rule = ["---" if column < table.names else "--:" for column in range(len(table.headings))]
    return f"### {table.title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in (table.headings, rule, *table.rows))


def conditions(setup: Setup, papers_dimensions: int) -> str:
    vectors = f"`{setup.word_vectors.name}`" if setup.word_vectors else "random"
    quick = " This is the quick form, on few rows and epochs: it shows that all works, and nothing more." * setup.quick
    return (
        f"Word vectors: {vectors}; the paper's are pretrained, with {papers_dimensions} dimensions. "
        f"Figures are means over seeds, ± their standard deviation.{quick}"
    )


def mean(values: Iterable[float | None]) -> float:
    """Of those that are defined; NaN where none is."""
    return statistics.fmean([value for value in values if value is not None] or [float("nan")])


def spread(values: Sequence[float | None], places: int, times: float = 1) -> str:
    defined = [times * value for value in values if value is not None]
    deviation = f" ± {statistics.stdev(defined):.{places}f}" if len(defined) > 1 else ""
    return f"{mean(defined):z.{places}f}{deviation}" if defined else DASH


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    figure = Figure(figsize=(width, height), layout="constrained")
    yield figure
    for axes in figure.get_axes():
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110, metadata={"Software": None})
