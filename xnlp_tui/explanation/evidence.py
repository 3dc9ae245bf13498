"""One prediction, with the references and tokens behind it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from xnlp_tui.core.rows import Rows
from xnlp_tui.evaluation.results import Results
from xnlp_tui.runs.manifest import YOURS


@dataclass(frozen=True)
class Neighbour:
    row: int  # in the training file
    label: str
    distance: float
    text: str | None


@dataclass(frozen=True)
class Token:
    token: str
    start: int
    end: int
    attention: float
    importance: float
    known: bool  # whether it is in the model's vocabulary


@dataclass(frozen=True)
class Explanation:
    view: str
    split: str
    metric: str
    row: int | None
    id: Any
    text: str | None
    label: str | None
    predicted: str
    trust: float
    neighbours: list[Neighbour]
    ally: Neighbour | None  # the nearest reference of the predicted class
    rival: Neighbour | None  # the nearest of any other
    tokens: list[Token] | None  # where the model has attention
    importance_for: str | None  # the network's own prediction, which may differ from the vote


def explanation_of(results: Results, place: int) -> Explanation:
    rows, scored, evaluation = results.split.rows, results.scored, results.evaluation

    def found(at: int, distance: float) -> Neighbour | None:
        return None if at < 0 else neighbour_at(results.references, at, distance)

    text = None if rows.texts is None else rows.texts[place]
    tokens, logits = _tokens(results, place, text or ""), results.split.views[results.space].logits
    pairs = zip(scored.neighbours[place], scored.distances[place], strict=True)
    return Explanation(
        view=evaluation.view,
        split=evaluation.split,
        metric=evaluation.metric,
        row=int(rows.numbers[place]),
        id=None if rows.ids is None else json.loads(rows.ids[place]),
        text=text,
        label=results.truth.name(place),
        predicted=results.truth.names[scored.predicted[place]],
        trust=float(scored.trust[place]),
        neighbours=[neighbour_at(results.references, at, distance) for at, distance in pairs],
        ally=found(scored.allies[place], scored.ally_distances[place]),
        rival=found(scored.rivals[place], scored.rival_distances[place]),
        tokens=tokens,
        importance_for=None if tokens is None or logits is None else results.truth.names[logits[place].argmax()],
    )


def neighbour_at(references: Rows, place: int, distance: float) -> Neighbour:
    text = None if references.texts is None else references.texts[place]
    return Neighbour(int(references.numbers[place]), references.labels.name(place) or "", float(distance), text)


def _tokens(results: Results, place: int, text: str) -> list[Token] | None:
    tokens = results.split.views[results.space].tokens
    if tokens is None or results.evaluation.view == YOURS:
        return None
    own = slice(tokens.starts[place], tokens.starts[place + 1])
    known = np.ones(own.stop - own.start, bool) if tokens.known is None else tokens.known[own] == 1
    columns = (column.tolist() for column in (tokens.spans[own], tokens.attention[own], tokens.importance[own], known))
    return [Token(text[start:end], start, end, *rest) for (start, end), *rest in zip(*columns, strict=True)]
