"""Turns rows into predictions, in memory. Every verb and screen that predicts goes through this."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.files import File
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.in_memory import Data
from xnlp_tui.prediction.methods import (
    BEST,
    Fit,
    Method,
    best_method,
    method_named,
    methods_for,
    plain_method,
    unfitted,
)
from xnlp_tui.prediction.policy import Policy, check_rows, read_policy, settings_under
from xnlp_tui.prediction.predictions import Predictions
from xnlp_tui.prediction.prepared import PreparedRun
from xnlp_tui.prediction.ruling import ruling_of
from xnlp_tui.prediction.settings import Settings
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.run import Run, open_run
from xnlp_tui.runs.split import Split, has_predictions
from xnlp_tui.search.hardware import Hardware

if TYPE_CHECKING:
    from xnlp_tui.prediction.evidence import Evidence


class Predictor:
    """Loads a run once, and then predicts without touching the disk. It is safe under threads, and after a fork."""

    def __init__(
        self,
        run: Run | File,
        policy: Policy | File | None = None,
        method: str = BEST,
        *,
        device: str = "cpu",
    ) -> None:
        (hardware := Hardware(device)).check()
        opened = run if isinstance(run, Run) else open_run(run)
        rule = policy if policy is None or isinstance(policy, Policy) else read_policy(Path(policy))
        settings = Settings(method=method)
        self._use(PreparedRun(opened, hardware), settings_under(rule, opened, settings) if rule else settings, rule)
        # Whatever loads on first use loads now, before any thread or fork can find it half done.
        sample = self.prepared.embed(opened.references.sample())
        Predictor.of(self.prepared, replace(self.settings, method=BEST)).predict_split(sample)
        if rule is None and not method.startswith(f"{YOURS}/"):
            self.choose(sample.rows)

    @staticmethod
    def of(prepared: PreparedRun, settings: Settings, policy: Policy | None = None) -> "Predictor":
        """One that shares its models and indexes with others, and loads them only when it must."""
        predictor = object.__new__(Predictor)
        predictor._use(prepared, settings, policy)
        return predictor

    def _use(self, prepared: PreparedRun, settings: Settings, policy: Policy | None) -> None:
        self.prepared, self.run, self.settings, self.policy = prepared, prepared.run, settings, policy

    def predict(self, rows: Data) -> Predictions:
        """Texts, vectors, or a data frame or mapping of columns. A lone string is one text."""
        return self.predict_split(self.prepared.embed(self._read([rows] if isinstance(rows, str) else rows)))

    def predict_split(self, split: Split) -> Predictions:
        """Of embedded rows. With only the views that `views_read` names, novelty is NaN, since it rests on all."""
        return self.decide(split, self.gather(split))

    def gather(self, split: Split) -> "Evidence":
        """The searches. Predictors that differ only in their view or method can share them."""
        is_fused = bool(self.fit(split.rows).weights)
        return self.prepared.gather(split, self.settings, self._with_yours(split.rows), is_fused)

    def decide(self, split: Split, evidence: "Evidence") -> Predictions:
        rows, fit, (method, view) = split.rows, self.fit(split.rows), self.choose(split.rows)
        answers = evidence.answers(method, fit)
        novelty = evidence.novelty(fit) if len(split.views) == len(self.run.views) else np.full(len(rows), np.nan)
        nearby, notes = evidence.nearby(view, answers.labels), [*rows.notes, *evidence.notes]
        predictions = Predictions(method, view, answers, nearby, novelty, self.run.references.rows, notes)
        if self.policy is None or str(method) != self.policy.method:
            return predictions
        return replace(predictions, ruling=ruling_of(self.policy, predictions, rows))

    def fit(self, rows: Rows) -> Fit:
        """A policy brings its own. Otherwise the user's classifier is fused and ranked if dev has its answers too."""
        if self.policy:
            return replace(self.policy.fit, chosen=self.policy.method)
        if "dev" not in self.run.splits:
            return unfitted(self.run, self._with_yours(rows))
        return self.prepared.fit(self.settings, self._with_yours(rows) and self.run.split("dev").has_predictions)

    def methods(self, rows: Rows) -> list[Method]:
        return methods_for(self.run, rows, self.fit(rows), self._with_yours(rows))

    def choose(self, rows: Rows) -> tuple[Method, str]:
        """The method for these rows, and the view in which its neighbours are found."""
        run, name = self.run, self.settings.method
        asked = run.view_named(self.settings.view) if self.settings.view else None
        if asked == YOURS and not self._with_yours(rows):
            raise XnlpError(f"{rows.source} has no `predicted` or `prob_<label>` columns, which the view 'yours' needs")
        whose = asked or (YOURS if self._with_yours(rows) else None)
        view = whose or run.views[0]
        if name is None and run.is_multi_label:  # no release gave these a plain default
            name = BEST
        if self.policy:
            check_rows(self.policy, rows, self.methods(rows))
            return Method.named(self.policy.method) if name == BEST else self._named(name, rows, view), view
        method = (
            best_method(run, self.methods(rows), self.fit(rows), whose)
            if name == BEST
            else self._named(name, rows, view)
        )
        return method, asked or method.view or run.views[0]

    def views_read(self, rows: Rows) -> list[str]:
        """Those that the method and its neighbours need."""
        method, view = self.choose(rows)
        needed = {self.run.space_of(each) for each in (method.view, view) if each}
        return [each for each in self.run.views if each in needed or method.view is None]

    def _read(self, rows: Data) -> Rows:
        """A frame may have the columns that the policy read, under any heading."""
        known = self.policy.your_model.headings if self.policy and self.policy.your_model else {}
        record = rows[0] if isinstance(rows, list) and rows else rows
        present = getattr(rows, "columns", record if isinstance(record, Mapping) else ())
        named = {role: heading for role, heading in known.items() if heading is not None and heading in present}
        reading = Reading(predicted_column=named.get("predicted"), confidence_column=named.get("confidence"))
        return self.prepared.read(rows, reading)

    def _named(self, name: str | None, rows: Rows, view: str) -> Method:
        return plain_method(self.run, view) if name is None else method_named(self.run, name, self.methods(rows))

    def _with_yours(self, rows: Rows) -> bool:
        """An answer that is left empty still counts as the user's, where the view or the policy asks for it."""
        is_asked = self.settings.view == YOURS or (self.policy is not None and self.policy.rests_on_yours)
        return has_predictions(rows) or (is_asked and "predicted" in rows.headings)
