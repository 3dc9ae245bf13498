"""A paper's reproduction, for the terminal."""

from operator import itemgetter

from rich.console import Group, RenderableType
from rich.text import Text

from xnlp_tui.papers.report import Report
from xnlp_tui.render.parts.sheet import Column, Facts, Printed, heading
from xnlp_tui.render.parts.text import inert
from xnlp_tui.render.score.predictions import verdict


def reproduction(report: Report) -> Group:
    parts: list[RenderableType] = [Text(report.title, "bold"), inert(report.conditions, "dim")]
    for table in report.tables:
        columns: list[Column[list[str]]] = [
            Column(name, itemgetter(place), numeric=place >= table.names) for place, name in enumerate(table.headings)
        ]
        parts += [heading(table.title), Printed(columns, table.rows)]
    claims = (
        (
            "held" if claim.held else "did not hold",
            Text.assemble(verdict(claim.held), f" {claim.text}\n  ", (claim.evidence, "dim")),
        )
        for claim in report.claims
    )
    return Group(*parts, heading("The paper's claims"), Facts(*claims))
