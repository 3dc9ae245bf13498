"""Every scored row, least confident first, beside its explanation."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from xnlp_kernels.arrays import Int64
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.evaluation.figures import Slice
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.selection import Selection
from xnlp_tui.evaluation.slices import sliced
from xnlp_tui.explanation.explainer import outline_of
from xnlp_tui.grouping.columns import headings_of
from xnlp_tui.render.parts.text import one_line
from xnlp_tui.render.score.predictions import describe_selection, prediction_columns
from xnlp_tui.render.score.slices import slice_columns
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.choice import Choice
from xnlp_tui.tui.dialogs.prompt import Prompt
from xnlp_tui.tui.panes.pane import Pane
from xnlp_tui.tui.widgets.explanation import ExplanationView
from xnlp_tui.tui.widgets.table import Table


class PredictionsPane(Pane):
    TITLE = "Predictions"
    BINDINGS = [
        Binding("slash", "find", "Find", tooltip="Keep the rows that hold a text"),
        Binding("w", "wrong", "Wrong", tooltip="Keep only the wrong predictions, or all"),
        Binding("c", "class('predicted')", "Class", tooltip="Keep one predicted class"),
        Binding("l", "class('label')", "Label", show=False, tooltip="Keep one label"),
        Binding("B", "slice", "By", tooltip="See each slice of a column, and keep one"),
        Binding("t", "confidence", "Confidence", tooltip="Keep a range of confidence"),
        Binding("x", "explain", "Explain", show=False, tooltip="Explain this row in full, with any model's words"),
        Binding("f", "full", "Full text", show=False, tooltip="Read this row in full"),
    ]

    selection = Selection()
    _listed: Results | None = None  # those that the table's places are in

    def compose(self) -> ComposeResult:
        with Container(classes="split"):
            yield Table("predictions", empty="No row matches. Esc goes back.")
            yield ExplanationView(classes="titled")

    def fill(self) -> None:
        """Other rows may lack the column of the slice."""
        whole = replace(self.selection, slice=None)
        self.select(self.selection, (lambda _: self.select(whole)) if self.selection.slice else None)

    def select(self, selection: Selection, failed: Callable[[str], object] | None = None) -> None:
        results = self.context.results
        listed = partial(self._list, results, selection)
        work.start(self, "Filtering", partial(selection.places, results), listed, failed)

    def step_out(self) -> bool:
        inside = self.query_one(ExplanationView).has_focus_within
        self.query_one(Table).focus()
        return inside

    def clear(self) -> bool:
        filtered = self.selection != Selection()
        if filtered:
            self.select(Selection())
        return filtered

    def action_find(self) -> None:
        self.app.push_screen(Prompt("Keep the rows that hold", str, partial(self._change, "text"), self.selection.text))

    def action_wrong(self) -> None:
        self._change("wrong_only", not self.selection.wrong_only)

    def action_class(self, column: str) -> None:
        options = [
            ("(all)", None),
            *((figures.label, figures.label) for figures in self.context.results.evaluation.classes),
        ]
        title = "Predicted as" if column == "predicted" else "Labelled as"
        self.app.push_screen(Choice(title, options, partial(self._change, column), getattr(self.selection, column)))

    def action_slice(self) -> None:
        results = self.context.results

        def offer(slices: list[Slice]) -> None:
            first, *others = slice_columns(slices)
            columns = [replace(first, heading=one_line(slices[0].column, 40).plain), *others]
            options = [(each.value or "", each) for each in slices]
            self.app.push_screen(Choice("", options, keep, columns=columns))

        def keep(figures: Slice) -> None:
            self._change("slice", (figures.column, figures.value))

        def chosen(name: str | None) -> None:
            if name is None:
                self._change("slice", None)
            else:
                work.start(self, "Slicing", lambda: sliced(results, [name]).evaluation.slices, offer)

        columns = [(name, name) for name in headings_of(results.split.rows)]
        self.app.push_screen(
            Choice("Slice by", [*columns, *[("(all rows)", None)] * bool(self.selection.slice)], chosen)
        )

    def action_confidence(self) -> None:
        hint = "0.5 for at most, >0.8 for at least, 0.5-0.6 for between; nothing for all"
        self.app.push_screen(
            Prompt("Keep the rows with confidence", _parse_range, partial(self._change, "confidence"), hint=hint)
        )

    def action_explain(self) -> None:
        if self._listed and (place := self.query_one(Table).current) is not None:
            self.explain(self._listed, place)

    def action_full(self) -> None:
        self.query_one(ExplanationView).open_text()

    def _change(self, name: str, value: Any) -> None:
        self.select(replace(self.selection, **{name: value}))

    def _list(self, results: Results, selection: Selection, places: Int64) -> None:
        self._listed, self.selection, self.is_filled = results, selection, True
        table = self.query_one(Table)
        table.border_title = describe_selection(selection, len(places), results.evaluation.queries)
        table.show(prediction_columns(results), places)

    @on(Table.Highlighted)
    def _explain(self, message: Table.Highlighted) -> None:
        place = message.table.current  # keys may come faster than explanations are drawn
        if place == message.row and self._listed:
            view, results = self.query_one(ExplanationView), self._listed
            if place is None:
                view.show(None)
            else:  # torch is not loaded for a row that the cursor merely passes
                complete = partial(self.context.explainer.scored, results, place, quickly=True)
                view.show(outline_of(results, place), complete=complete)

    @on(Table.Chosen)
    def _enter(self) -> None:
        self.query_one("#neighbours").focus()


def _parse_range(text: str) -> tuple[float, float]:
    number = r"(\d*\.?\d+)"
    match = re.fullmatch(
        rf">=?{number}|(?:{number}(?:-|\.\.|to)|<=?)?{number}|", text.replace(" ", "").replace(",", ".")
    )
    low, high = (float(match[1] or match[2] or 0), float(match[3] or 1)) if match else (1, 0)
    if not 0 <= low <= high <= 1:
        raise XnlpError("give numbers from 0 to 1, such as 0.5, >0.8 or 0.5-0.6")
    return low, high
