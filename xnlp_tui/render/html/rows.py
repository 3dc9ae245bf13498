"""What a row opens to: its text with the words that decided it, and its neighbours."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup
from rich.text import Text

from xnlp_tui.auditing.findings import classes_in
from xnlp_tui.explanation.result import Explanation, Neighbour
from xnlp_tui.render.html.markup import part
from xnlp_tui.render.parts.numbers import distance, fixed
from xnlp_tui.render.parts.text import label, one_line

LONGEST_TEXT = 1_500  # characters shown
MOST_ROWS = 5_000
SLOWLY_WEIGHED = 50  # rows whose words are weighed even by a model that is slow at it
_NEIGHBOURS, _SHADES = 3, 3


class Tags:
    """Short names for the groups that a row may be in, so that no text of the user's has to be one."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str | None, ...], int] = {}

    def of(self, *group: str | None) -> str:
        return str(self._numbers.setdefault(group, len(self._numbers)))


class Near(NamedTuple):
    label: Text
    text: Text
    where: str


def explained(explanation: Explanation, title: str = "") -> Markup:
    rival, nearest = explanation.rival, explanation.neighbours[:_NEIGHBOURS]
    found = [*nearest, *([rival] if rival and rival not in nearest else [])]
    about = f" in {explanation.weakest_label}" if explanation.weakest_label else ""
    return opened(
        title,
        explanation.text,
        f"Trust {fixed(explanation.trust)}{about}. Nearest training rows:",
        [_near(each, explanation) for each in found],
        list(_words(explanation)),
        one_line(explanation.importance_for, 60).plain,
    )


def opened(
    title: str,
    text: str | None,
    sentence: str = "",
    near: Sequence[Near] = (),
    words: Sequence[tuple[str, str]] = (),
    subject: str = "",
) -> Markup:
    """`words` are the text in pieces, each with its shade, which speaks for or against `subject`."""
    text = text or ""
    return part(
        "opened", title, words or [(text[:LONGEST_TEXT], "")], len(text) - LONGEST_TEXT, subject, sentence, near
    )


def _near(found: Neighbour, explanation: Explanation) -> Near:
    """Yellow, if it speaks against the prediction: among several labels, against the weakest decision."""
    weakest, agrees = explanation.weakest_label, found.label == explanation.predicted
    if weakest:
        agrees = (weakest in classes_in(found.label)) == (weakest in classes_in(explanation.predicted))
    name = label(found.label, "" if agrees else "yellow")
    name.truncate(80, overflow="ellipsis")
    where = f"{'rival, ' * (found == explanation.rival)}row {found.row}, at {distance(found.distance)}"
    return Near(name, one_line(found.text, 160), where)


def _words(explanation: Explanation) -> Iterator[tuple[str, str]]:
    text, tokens, position = explanation.text or "", explanation.tokens or (), 0
    top = max((abs(token.importance) for token in tokens), default=0) or 1
    for token in tokens:
        if (
            level := round(_SHADES * abs(token.importance) / top)
        ) and position <= token.start < token.end <= LONGEST_TEXT:
            yield text[position : token.start], ""
            yield token.token, f"{'for' if token.importance > 0 else 'against'}{level}"
            position = token.end
    if position:
        yield text[position:LONGEST_TEXT], ""
