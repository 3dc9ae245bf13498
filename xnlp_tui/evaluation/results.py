"""A split as one view scores it, and its place in a stored tree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_store.format import Tree
from xnlp_tui.core.documents import packed, unpacked
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.rows import Rows
from xnlp_tui.evaluation.figures import Confident, Evaluation, Scored
from xnlp_tui.prediction.policy import VERDICTS, Outcome, Policy, outcome_of, verdicts
from xnlp_tui.runs.split import Split


@dataclass(frozen=True)
class Results:
    references: Rows
    split: Split
    space: str  # the view whose vectors were searched
    scored: Scored
    truth: Labels  # coded like `scored.predicted`
    least_trusted: Int64  # every place in the split, by rising trust
    chosen: Confident  # by the method that dev chose, or that the policy names
    novelty: Float64
    evaluation: Evaluation
    notices: list[str]
    policy: Policy | None = None
    has_drifted: bool = False

    @cached_property
    def verdicts(self) -> Int64:
        assert self.policy
        return verdicts(self.chosen.confidence, self.novelty, self.policy.threshold, self.policy.novelty_cut)

    def outcome(self) -> Outcome:
        return outcome_of(self.verdicts, self.chosen.predicted, self.truth.codes)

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
            "predicted": self.truth.names[(self.chosen if self.policy else scored).predicted[place]],
            **(self._ruling(place) if self.policy else {}),
            "trust": float(scored.trust[place]),
            "novelty": float(self.novelty[place]),
            "neighbours": list(map(self._found, scored.neighbours[place].tolist(), scored.distances[place].tolist())),
            "rival": self._found(int(scored.rivals[place]), float(scored.rival_distances[place])),
            **({} if rows.texts is None else {"text": rows.texts[place]}),
        }

    def _ruling(self, place: int) -> dict[str, Any]:
        return {"confidence": float(self.chosen.confidence[place]), "verdict": VERDICTS[self.verdicts[place]]}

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
            "chosen": self.chosen._asdict(),
            "novelty": self.novelty,
            "evaluation": packed(self.evaluation),
            "notices": self.notices,
        }

    @staticmethod
    def of_tree(tree: Tree, references: Rows, split: Split, space: str) -> "Results":
        scored = Scored._make(tree[field] for field in Scored._fields)
        truth = Labels(list(tree["truth"]["names"]), tree["truth"]["codes"])
        evaluation = unpacked(tree["evaluation"], Evaluation)
        columns = tree["least_trusted"], Confident(**tree["chosen"]), tree["novelty"]
        return Results(references, split, space, scored, truth, *columns, evaluation, list(tree["notices"]))
