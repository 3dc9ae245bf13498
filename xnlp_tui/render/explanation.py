"""An explanation: the text, its prediction, and the references behind it."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from xnlp_tui.core.errors import listing
from xnlp_tui.explanation.evidence import Explanation, Neighbour, Token
from xnlp_tui.render.numbers import distance, percent
from xnlp_tui.render.predictions import trust, verdict
from xnlp_tui.render.sheet import Column, Facts, Printed, heading, number
from xnlp_tui.render.text import inert, label, one_line

_LONGEST = 2_000  # characters shown

# From faint to strong. Weight and underline carry the order where there is no colour.
_SHADES = ("", "yellow", "bold yellow", "bold underline red", "bold reverse red")


def explained(explanation: Explanation) -> Group:
    parts: list[RenderableType] = [query_title(explanation), *text_blocks(explanation), Text(), prediction(explanation)]
    note = f"training rows, by {explanation.metric} distance"
    parts += [heading("Neighbours", note), Printed(neighbour_columns(explanation), explanation.neighbours)]
    others = [("Nearest rival", "the closest row of another class", explanation.rival)]
    if explanation.ally not in explanation.neighbours:
        others.insert(0, ("Nearest of the predicted class", "", explanation.ally))
    for title, note, found in others:
        if found:
            where = Text.assemble(f"row {found.row}, ", label(found.label, "bold"), f", at {distance(found.distance)}")
            parts += [
                heading(title, note),
                where,
                *([] if found.text is None else [_indented(excerpt(found.text, 400))]),
            ]
    return Group(*parts)


def query_title(explanation: Explanation) -> Text:
    name = "Your text" if explanation.row is None else f"Row {explanation.row}"
    notes = [] if explanation.split == "queries" else [f"{explanation.split} split"]
    notes += [] if explanation.id is None else [f"id {explanation.id}"]
    return Text.assemble((name, "bold cyan"), inert(f"  {' · '.join([*notes, f'view {explanation.view}'])}", "dim"))


def text_blocks(explanation: Explanation) -> list[RenderableType]:
    text, tokens = explanation.text, explanation.tokens
    if text is None or not tokens:
        return [] if text is None else [_indented(excerpt(text, _LONGEST))]
    blocks: list[RenderableType] = []
    for title, weights in (
        (Text("Attention"), [token.attention for token in tokens]),
        (Text("Gradient importance for ") + label(explanation.importance_for), [token.importance for token in tokens]),
    ):
        title.stylize("bold")
        top = sorted(zip(weights, (token.token for token in tokens), strict=True), reverse=True)[:4]
        strongest = ", ".join(f"{token} {percent(weight, 0)}" for weight, token in top)
        blocks += [
            Text.assemble(title, inert(f"  {strongest}", "dim")),
            _indented(shaded(text, tokens, weights)),
        ]
    if unknown := dict.fromkeys(token.token for token in tokens if not token.known):
        blocks.append(Text.assemble(("Read as unknown", "bold"), inert(f"  {listing(unknown, 8)}", "dim")))
    return blocks


def excerpt(text: str, most: int) -> Text:
    if not text or text.isspace():
        return one_line(text)
    return inert(text[:most].strip()) + _rest(len(text) - most)


def shaded(text: str, tokens: Sequence[Token], weights: Sequence[float]) -> Text:
    """A token is shaded by its weight against the strongest."""
    shown, position, top = Text(), 0, max(weights) or 1
    for token, weight in zip(tokens, weights, strict=True):
        if token.end <= _LONGEST:
            shade = _SHADES[min(len(_SHADES) - 1, int(len(_SHADES) * weight / top))]
            shown.append(inert(text[position : token.start])).append(inert(token.token, shade))
            position = token.end
    return shown + inert(text[position:_LONGEST].rstrip()) + _rest(len(text) - _LONGEST)


def prediction(explanation: Explanation, with_rival: bool = False) -> Facts:
    ally, rival, neighbours = explanation.ally, explanation.rival, explanation.neighbours
    votes = sum(neighbour.label == explanation.predicted for neighbour in neighbours)
    pairs = [
        ("Predicted", label(explanation.predicted, "bold") + Text(f"  {votes} of {len(neighbours)} neighbours", "dim"))
    ]
    if explanation.importance_for not in (None, explanation.predicted):
        pairs.append(("Network", label(explanation.importance_for) + Text("  its own classifier disagrees", "dim")))
    if explanation.label is not None:
        right = explanation.label == explanation.predicted
        pairs.append(
            ("Label", Text.assemble(label(explanation.label), "  ", verdict(right), " right" if right else " wrong"))
        )
    reason = "no reference has this class" if ally is None else "no other class has a reference"
    if ally and rival:
        reason = f"its class is at {distance(ally.distance)}, the nearest other at {distance(rival.distance)}"
    pairs.append(("Trust", Text.assemble(trust(explanation.trust), (f"  {reason}", "dim"))))
    if with_rival and rival:
        parts = label(rival.label, "yellow"), Text(f"  row {rival.row}  ", "dim"), one_line(rival.text)
        pairs.append(("Rival", Text.assemble(*parts, no_wrap=True, overflow="ellipsis")))
    return Facts(*pairs)


def neighbour_columns(explanation: Explanation) -> list[Column[Neighbour]]:
    def voter(name: str) -> Text:
        return label(name, "" if name == explanation.predicted else "yellow")

    columns: list[Column[Neighbour]] = [
        number("Row", lambda found: found.row, str),
        number("Distance", lambda found: found.distance, distance),
        Column("Label", lambda found: found.label, voter),
    ]
    has_texts = explanation.neighbours[0].text is not None
    return [*columns, Column("Text", lambda found: found.text, one_line, stretch=True)] if has_texts else columns


def _indented(text: Text) -> Padding:
    return Padding(text, (0, 0, 0, 2), expand=False)


def _rest(count: int) -> Text:
    return Text(f"… and {count:,} more characters" if count > 0 else "", "dim")
