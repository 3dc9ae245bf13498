"""Certifies a policy on labelled rows, and keeps it in a file."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from xnlp_tui.core.documents import read_users_document, write_document
from xnlp_tui.core.errors import XnlpError, counted, listing
from xnlp_tui.core.events import notice
from xnlp_tui.core.files import file_hash
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.rows import Reading
from xnlp_tui.evaluation.figures import Confident, Fit, Judged
from xnlp_tui.evaluation.session import Session
from xnlp_tui.prediction.policy import Policy, outcome_of, verdicts
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.manifest import YOURS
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


def calibration_rows(session: Session, labelled: Path | None, reading: Reading) -> Split:
    run, inputs = session.run, session.run.manifest.inputs
    if labelled is None and "test" not in run.splits:
        raise XnlpError(f"{run.path} has no test split; give a file of labelled rows that the run has not seen")
    split = run.split("test") if labelled is None else session.queries(labelled, reading)
    contents = inputs["test"].sha256 if labelled is None else labelled.exists() and file_hash(labelled)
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
    session: Session, split: Split, search: Search, method: str | None, max_error: float, delta: float
) -> Policy:
    from xnlp_tui.calibration.binomial import certify, grid_of, novelty_cut

    run, fit = session.run, session.fit(split, search)
    if not split.rows.labels.present.any():
        raise XnlpError(f"{split.rows.source} has no labels, and certifying needs them; see --label-column")
    if unlabelled := int((~split.rows.labels.present).sum()):
        notice(f"{split.rows.source}: left out {counted(unlabelled, 'row')} without a label")
    judged, truth = _judged(session, split, search, fit)
    name = _method_named(run, method, list(judged.methods)) if method else fit.chosen
    if not method and split.has_all_predictions and not name.startswith(f"{YOURS}/"):
        own = [each for each in judged.methods if each.startswith(f"{YOURS}/")]
        notice(f"the dev rows chose {name}; to certify your own predictions instead, add --method {own[-1]}")
    dev = _judged(session, run.split("dev"), search, fit)[0] if "dev" in run.splits else judged
    grid, cut = grid_of(dev.methods.get(name, judged.methods[name]).confidence), novelty_cut(dev.novelty)
    predicted, confidence = Confident._make(column[truth.present] for column in judged.methods[name])
    novelty, labels = judged.novelty[truth.present], truth.codes[truth.present]
    threshold = certify(confidence, predicted != labels, novelty <= cut, grid, max_error, delta)
    kept = np.linspace(0, len(novelty) - 1, min(len(novelty), _MOST_NOVELTIES)).round().astype(np.int64)
    return Policy(
        run=run.id,
        method=name,
        metric=search.metric or run.manifest.metric,
        k=search.k,
        max_error=max_error,
        delta=delta,
        threshold=threshold,
        novelty_cut=cut,
        calibration=outcome_of(verdicts(confidence, novelty, threshold, cut), predicted, labels),
        source=split.rows.source,
        fit=fit,
        novelties=np.sort(novelty)[kept].tolist(),
    )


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


def read_policy(path: Path) -> Policy:
    return read_users_document(path, Policy, "xnlp-policy")


def fit_of(policy: Policy, split: Split) -> Fit:
    """What makes a session score as the policy was calibrated."""
    if (
        any(name.startswith(f"{YOURS}/") for name in (policy.method, *policy.fit.weights))
        and not split.has_all_predictions
    ):
        raise XnlpError(
            f"the policy rests on your own predictions, and {split.rows.source} does not have one in every row"
        )
    if policy.method == f"{YOURS}/probability" and not split.rows.probabilities:
        raise XnlpError(
            f"the policy rests on your own probabilities, and {split.rows.source} has no `prob_<label>` columns"
        )
    return replace(policy.fit, chosen=policy.method)


def search_of(
    policy: Policy, run: Run, view: str | None, metric: str | None, k: int | None, hubness: str | None
) -> Search:
    if policy.run != run.id:
        raise XnlpError(f"the policy was made for the run {policy.run}, but {run.path} is {run.id}; calibrate this run")
    if hubness or metric not in (None, policy.metric) or k not in (None, policy.k):
        raise XnlpError(
            f"the policy holds for metric {policy.metric} and k = {policy.k}; drop --metric, -k and --hubness"
        )
    return Search(view, policy.metric, policy.k)


def _judged(session: Session, split: Split, search: Search, fit: Fit) -> tuple[Judged, Labels]:
    from xnlp_tui.prediction.methods import judge

    searched = session.scorer(search).search(split, search, is_fused=bool(fit.weights))
    return judge(searched.evidence, fit), searched.truth


def _method_named(run: Run, name: str, known: list[str]) -> str:
    matches = [each for each in known if each == name] or [each for each in known if each.endswith(f"/{name}")]
    if len(matches) != 1:
        raise XnlpError(
            f"{run.path} has no one method {name!r} for these rows; choose from {listing(known, len(known))}"
        )
    return matches[0]
