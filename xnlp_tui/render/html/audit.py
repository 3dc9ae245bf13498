"""The page of `xnlp audit`."""

import shlex
from pathlib import Path

from markupsafe import Markup

from xnlp_tui.auditing.findings import KINDS, Finding
from xnlp_tui.auditing.ranking import Audit, what_is_left
from xnlp_tui.core.errors import counted
from xnlp_tui.render.audit import TITLES, finding_columns, meaning
from xnlp_tui.render.html.listing import Listing
from xnlp_tui.render.html.page import Page, Section, Tile
from xnlp_tui.render.html.rows import Near, opened
from xnlp_tui.render.parts.text import label, one_line

_LABEL_BYTES, _OTHER_BYTES = 2_000_000, 500_000


def audit_page(audit: Audit) -> str:
    pool, kinds = audit.pool, list(filter(audit.count, KINDS))
    doubtful = f"{counted(audit.count('label'), 'label')} may be worth a look, and the most doubtful come first."
    advice = what_is_left(audit) if audit.estimate else "that is no count of errors: review some to learn how many are"
    return Page(
        "audit",
        Path(pool.run.references.rows.source).name,
        f"An audit of {counted(len(pool), 'row')}: {', '.join(pool.roles)}",
        doubtful if audit.count("label") else "No label is in doubt.",
        [_sentence(advice + " wrong" * (not audit.estimate))] if audit.count("label") else [],
        commands=[("To review them, go to Review in", shlex.join(["xnlp", "tui", str(pool.run.path)]))] * bool(kinds),
        notes=audit.notes,
        tiles=[Tile(f"{audit.count(kind):,}", TITLES[kind][0].lower()) for kind in KINDS],
        sections=[
            Section(TITLES[kind][0], _sentence(meaning(audit, kind)), [_findings(audit, kind)]) for kind in kinds
        ],
        holds_texts=any(split.rows.texts is not None for split in pool.splits),
    ).html()


def _findings(audit: Audit, kind: str) -> Listing[Finding]:
    found = audit.found[kind]
    return Listing(
        finding_columns(audit.finding(kind, found, 0)),
        (audit.finding(kind, found, rank) for rank in range(audit.count(kind))),
        audit.count(kind),
        chosen="worst",
        most_bytes=_LABEL_BYTES if kind == "label" else _OTHER_BYTES,
        detail=_evidence,
    )


def _evidence(finding: Finding) -> Markup:
    near = [
        Near(
            label(each.label, "" if each.label == finding.label else "yellow"),
            one_line(each.text, 300),
            f"{each.split} row {each.row}",
        )
        for each in finding.related
    ]
    return opened("", finding.text, _sentence(finding.evidence), near)


def _sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."
