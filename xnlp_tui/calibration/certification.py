"""Certifies a policy on labelled rows, and keeps it in a file."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from xnlp_tui.core.documents import write_document
from xnlp_tui.core.errors import XnlpError, counted
from xnlp_tui.core.events import notice
from xnlp_tui.core.files import file_hash
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.in_memory import Data
from xnlp_tui.evaluation.results import mistakes
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.methods import BEST
from xnlp_tui.prediction.policy import Policy, outcome_of, read_policy, verdicts
from xnlp_tui.prediction.predictions import Predictions
from xnlp_tui.prediction.settings import Settings
from xnlp_tui.runs.run import Run
from xnlp_tui.runs.split import Split

USUAL_MAX_ERROR, USUAL_DELTA = 0.02, 0.1
_MOST_NOVELTIES = 5_000


def check_goal(max_error: float, delta: float) -> None:
    for flag, value in ("--max-error", max_error), ("--delta", delta):
        if not 1e-9 <= value < 1:
            raise XnlpError(f"{flag} must be a share between 0 and 1, such as 0.02 for 2%, not {value}")


def parse_share(text: str) -> float:
    with suppress(ValueError):
        if 1e-9 <= (value := float(text.strip().replace(",", ".").replace(" %", "%").replace("%", "e-2"))) < 1:
            return value
    raise XnlpError("give a share between 0 and 1, such as 0.02 or 2%")


def calibration_rows(session: Session, labelled: Data | None, reading: Reading) -> Split:
    run, inputs = session.run, session.run.manifest.inputs
    if labelled is None and "test" not in run.splits:
        raise XnlpError(f"{run.path} has no test split; give a file of labelled rows that the run has not seen")
    split = run.split("test") if labelled is None else session.queries(labelled, reading)
    contents = (
        inputs["test"].sha256
        if labelled is None
        else isinstance(labelled, Path) and labelled.exists() and file_hash(labelled)
    )
    for role, use in ("train", "trained the run"), ("dev", "chose the run's method"):
        if role in inputs and inputs[role].sha256 == contents:
            raise XnlpError(f"{split.rows.source} {use}, so it cannot also certify it; give rows that it has not seen")
    texts = set(split.rows.texts or ())
    known = texts.intersection(
        text for name in ("train", "dev") if name in run.splits for text in run.split(name).rows.texts or ()
    )
    if len(known) > len(texts) / 10:
        notice(
            f"{counted(len(known), 'text')} of {split.rows.source} are also training or dev rows; "
            "the promise holds only if traffic repeats them as often"
        )
    return split


def calibrate(
    session: Session, split: Split, settings: Settings, max_error: float, delta: float
) -> tuple[Policy, list[str]]:
    """Without a method in the settings, it certifies the one that dev chose. The notes come second."""
    from xnlp_tui.calibration.binomial import certify, grid_of, novelty_cut

    run, rows, truth = session.run, split.rows, split.rows.labels
    if not truth.present.any():
        raise XnlpError(f"{rows.source} has no labels, and certifying needs them; see --label-column")
    fit, notes = session.predictor(settings).fit(rows), []
    if unlabelled := int((~truth.present).sum()):
        notes.append(f"{rows.source}: left out {counted(unlabelled, 'row')} without a label")
    predictions = session.predict(split, replace(settings, method=settings.method or fit.chosen))
    if not settings.method and split.has_predictions and not predictions.source.is_yours:
        notes.insert(
            0,
            f"this certifies xnlp's own {predictions.method}, and not your predictions; --method best certifies those",
        )
    dev = on_dev(session, predictions, settings)
    grid, cut = grid_of((dev if dev.source == predictions.source else predictions).confidence), novelty_cut(dev.novelty)
    confidence, novelty = predictions.confidence[truth.present], predictions.novelty[truth.present]
    wrong = mistakes(predictions.answers.labels, truth)[truth.present]
    threshold = certify(confidence, wrong, novelty <= cut, grid, max_error, delta)
    kept = np.linspace(0, len(novelty) - 1, min(len(novelty), _MOST_NOVELTIES)).round().astype(np.int64)
    policy = Policy(
        run=run.id,
        method=predictions.method,
        metric=settings.metric or run.manifest.metric,
        k=settings.k,
        max_error=max_error,
        delta=delta,
        threshold=threshold,
        novelty_cut=cut,
        calibration=outcome_of(verdicts(confidence, novelty, threshold, cut), np.ones_like(wrong), wrong),
        source=rows.source,
        fit=fit,
        novelties=np.sort(novelty)[kept].tolist(),
    )
    return policy, [*notes, *predictions.notes]


def on_dev(session: Session, predictions: Predictions, settings: Settings) -> Predictions:
    """The dev rows by the same method, or by their best if they lack the user's columns. Without any, the same rows."""
    if "dev" not in session.run.splits:
        return predictions
    dev, settings = session.run.split("dev"), replace(settings, view=None)
    is_there = predictions.source in session.predictor(settings).methods(dev.rows)
    return session.predict(dev, replace(settings, method=predictions.method if is_there else BEST))


def save_beside(run: Run, policy: Policy) -> Path:
    """Under the first name that no other policy has."""
    for number in count(1):
        path = run.path.with_suffix(f".policy{f'-{number}' * (number > 1)}.json")
        try:
            if not path.exists() or read_policy(path) == policy:
                break
        except XnlpError:
            continue
    write_document(path, policy)
    return path
