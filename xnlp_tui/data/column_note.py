"""Accounts for every column of a file, in one note."""

from collections.abc import Sequence
from dataclasses import replace

from xnlp_tui.core.errors import listing
from xnlp_tui.data.headings import USUAL
from xnlp_tui.data.model_output import IF_PREDICTED
from xnlp_tui.data.sample import Sample
from xnlp_tui.data.table import Columns


def described(
    sample: Sample,
    columns: Columns,
    flagged: set[str],
    unused: Sequence[tuple[Sequence[int], str]],
    may_be_predicted: bool,
) -> Columns:
    """With the headings, and the one note: what was guessed, and what was not used."""

    def named(some: Sequence[int]) -> str:
        names = [sample.name(column) for column in sorted(some)]
        shown = ", ".join(names) if len(names) < 5 else f"{names[0]} to {names[-1]}"
        return f"column {shown}" if len(names) == 1 else f"the {len(names):,} columns {shown}"

    def one(column: int | None) -> list[int]:
        return [] if column is None else [column]

    packed = columns.packed
    roles = {
        "text": ("texts", one(columns.text)),
        "label": ("labels", one(columns.label) or list(columns.label_marks.values())),
        "predicted": ("predictions", one(columns.predicted) or list(columns.predicted_marks.values())),
        "probabilities": ("probabilities", [packed.column] if packed else list(columns.probabilities.values())),
        "confidence": ("confidences", one(columns.confidence)),
        "vector": ("vectors", list(columns.vector)),
        "id": ("ids", one(columns.id)),
    }
    details = {"label": f" ({IF_PREDICTED})"} if may_be_predicted else {}
    if packed and not packed.is_named:
        details["probabilities"] = f" (in the order {listing(packed.classes, 3)})"
    elif len(columns.probabilities) == 1:
        details["probabilities"] = f" (of {listing(columns.probabilities)})"
    guessed = [
        f"{plural} from {named(some)}{details.get(role, '')}"
        for role, (plural, some) in roles.items()
        if role not in flagged and not all(_is_plainest(role, sample.plain[column]) for column in some)
    ]
    clauses = [f"reading {', '.join(guessed[:-1])}{' and ' * (len(guessed) > 1)}{guessed[-1]}"] if guessed else []
    clauses += [f"not using {named(some)} ({way})" for some, way in unused if some]
    opening = f"{sample.source}:" if sample.has_header else f"{sample.source} has no header:"
    names = [heading or str(column + 1) for column, heading in enumerate(sample.headings)]
    others: dict[str, int] = {}
    for column in sample.free:
        others[f"{names[column]} ({column + 1})" if names[column] in others else names[column]] = column
    by_role = {role: ",".join(names[column] for column in some) for role, (_, some) in roles.items() if some}
    return replace(
        columns, others=others, headings=by_role, note=f"{opening} {'; '.join(clauses)}" if clauses else None
    )


def _is_plainest(role: str, heading: str) -> bool:
    if role == "probabilities":
        return heading.startswith("prob_")
    return heading in {"text": [role], "label": [role, "labels"], "confidence": [role]}.get(role, USUAL.get(role, []))
