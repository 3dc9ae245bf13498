"""A split as one view scores it, and its place in a stored tree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Bool, Int64
from xnlp_store.format import Tree
from xnlp_tui.analysis.results import Evaluation, Scored
from xnlp_tui.data.rows import Rows
from xnlp_tui.labels import Labels
from xnlp_tui.runs.documents import packed, unpacked
from xnlp_tui.runs.split import Split


@dataclass(frozen=True)
class Results:
    references: Rows
    split: Split
    space: str  # the view whose vectors were searched
    scored: Scored
    truth: Labels  # coded like `scored.predicted`
    least_trusted: Int64  # every place in the split, by rising trust
    evaluation: Evaluation
    notices: list[str]

    @property
    def predicted(self) -> Labels:
        return Labels(self.truth.names, self.scored.predicted)

    def wrong(self) -> Bool:
        return np.asarray(self.truth.present & (self.truth.codes != self.scored.predicted))

    def records(self) -> Iterator[dict[str, Any]]:
        return map(self.record, range(len(self.split.rows)))

    def record(self, place: int) -> dict[str, Any]:
        """One row, as the command line gives it in JSON."""
        rows, scored = self.split.rows, self.scored
        return {
            "row": int(rows.numbers[place]),
            **({} if rows.ids is None else {"id": json.loads(rows.ids[place])}),
            "label": self.truth.name(place),
            "predicted": self.truth.names[scored.predicted[place]],
            "trust": float(scored.trust[place]),
            "neighbours": list(map(self._found, scored.neighbours[place].tolist(), scored.distances[place].tolist())),
            "rival": self._found(int(scored.rivals[place]), float(scored.rival_distances[place])),
            **({} if rows.texts is None else {"text": rows.texts[place]}),
        }

    def _found(self, place: int, distance: float) -> dict[str, Any] | None:
        if place < 0:
            return None
        return {
            "row": int(self.references.numbers[place]),
            "label": self.references.labels.name(place),
            "distance": distance,
        }

    def tree(self) -> Tree:
        return {
            **self.scored._asdict(),
            "truth": vars(self.truth),
            "least_trusted": self.least_trusted,
            "evaluation": packed(self.evaluation),
            "notices": self.notices,
        }

    @staticmethod
    def of_tree(tree: Tree, references: Rows, split: Split, space: str) -> "Results":
        scored = Scored._make(tree[field] for field in Scored._fields)
        truth = Labels(list(tree["truth"]["names"]), tree["truth"]["codes"])
        evaluation = unpacked(tree["evaluation"], Evaluation)
        return Results(
            references, split, space, scored, truth, tree["least_trusted"], evaluation, list(tree["notices"])
        )
