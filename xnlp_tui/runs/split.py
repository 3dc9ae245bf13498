"""Rows together with what each view makes of them, and their place in a stored tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Int64
from xnlp_store.format import Tree
from xnlp_tui.core.documents import packed, unpacked
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.labels import Labels, as_spelt_in
from xnlp_tui.core.rows import Probabilities, Rows
from xnlp_tui.evaluation.figures import Agreement

QUERIES = "queries"  # the name of rows that are not part of the run


class Tokens(NamedTuple):
    """Every text's tokens, end to end. They are stored so that reading an explanation needs no torch."""

    starts: Int64  # (texts + 1,)
    spans: Int64  # (tokens, 2)
    attention: Float32
    importance: Float32
    known: NDArray[np.uint8] | None = None


class Embedded(NamedTuple):
    vectors: Float32
    logits: Float32 | None = None
    tokens: Tokens | None = None
    agreement: Agreement | None = None


@dataclass(frozen=True)
class Split:
    name: str
    rows: Rows
    views: Mapping[str, Embedded]
    key: str | None = None  # identifies the contents, where results for them may be cached

    @property
    def has_predictions(self) -> bool:
        return bool(self.rows.predicted.names or self.rows.probabilities)

    @property
    def has_all_predictions(self) -> bool:
        return bool(self.rows.predicted.present.all() if self.rows.predicted.names else self.rows.probabilities)

    def check_predictions(self) -> None:
        rows = self.rows
        if not self.has_predictions:
            raise XnlpError(f"{rows.source} has no `predicted` or `prob_<label>` columns, which the view 'yours' needs")
        if not self.has_all_predictions:
            missing = listing(rows.numbers[~rows.predicted.present].tolist())
            raise XnlpError(
                f"{rows.source} has no prediction in row {missing}; fill those in, or choose another --view"
            )

    def own_predictions(self, classes: Sequence[str]) -> Labels:
        """The `predicted` column, or else the class of the highest probability."""
        stated = self.rows.probabilities
        if self.rows.predicted.names or not stated:
            return self.rows.predicted
        return Labels(as_spelt_in(stated.classes, classes), stated.values.argmax(axis=1))

    def take(self, places: Int64) -> "Split":
        """Some rows, with only their vectors."""
        views = {name: Embedded(view.vectors[places]) for name, view in self.views.items()}
        return Split(self.name, self.rows.take(places), views)

    def tree(self, views: Sequence[str]) -> Tree:
        """A view goes by its position in `views`, since its name may be the user's."""
        rows = self.rows
        return {
            "source": [rows.source],
            "rows": rows.numbers,
            "labels": {"names": rows.labels.names, "codes": rows.labels.codes},
            "predicted": {"names": rows.predicted.names, "codes": rows.predicted.codes},
            "texts": rows.texts,
            "ids": rows.ids,
            "probabilities": rows.probabilities and rows.probabilities._asdict(),
            "views": {str(views.index(name)): _view_tree(view) for name, view in self.views.items()},
        }

    @staticmethod
    def of_tree(name: str, tree: Tree, views: Sequence[str], key: str) -> "Split":
        labels, predicted = (Labels(list(tree[part]["names"]), tree[part]["codes"]) for part in ("labels", "predicted"))
        stated = tree.get("probabilities")
        probabilities = stated and Probabilities(list(stated["classes"]), stated["values"])
        texts, ids = tree.get("texts"), tree.get("ids")
        rows = Rows(tree["source"][0], tree["rows"], labels, predicted, texts, ids, None, probabilities)
        embedded = {views[int(place)]: _view_of_tree(view) for place, view in tree["views"].items()}
        columns: list[Any] = [labels, predicted, texts, ids, *(view.vectors for view in embedded.values())]
        if any(column is not None and len(column) != len(rows) for column in columns):
            raise ValueError(f"the columns of {name} differ in length")
        return Split(name, rows, embedded, key)

    def place_of(self, row: int) -> int | None:
        """Where the row of this number in the user's file is, if it is here."""
        numbers = self.rows.numbers
        if not 0 <= row <= int(numbers[-1]):
            return None
        place = int(np.searchsorted(numbers, row))
        return place if numbers[place] == row else None


def _view_tree(view: Embedded) -> Tree:
    return {
        "vectors": view.vectors,
        "logits": view.logits,
        "tokens": view.tokens and view.tokens._asdict(),
        "agreement": view.agreement and packed(view.agreement),
    }


def _view_of_tree(tree: Tree) -> Embedded:
    tokens = Tokens(**tree["tokens"]) if "tokens" in tree else None
    agreement = unpacked(tree["agreement"], Agreement) if "agreement" in tree else None
    return Embedded(tree["vectors"], tree.get("logits"), tokens, agreement)
