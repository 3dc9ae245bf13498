"""A method is a way to predict with a confidence. This lists the methods for some rows, and picks one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from xnlp_kernels.arrays import Float64
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.rows import Rows
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.run import Run

BEST = "best"


class Confidence(StrEnum):
    """Where a method's confidence comes from."""

    VOTE_TRUST = "vote-trust"
    VOTE_SHARE = "vote-share"
    CLASSIFIER_TRUST = "classifier-trust"
    PROBABILITY = "probability"
    STATED = "confidence"
    FUSION = "fusion"

    @property
    def is_trust(self) -> bool:
        return self in (Confidence.VOTE_TRUST, Confidence.CLASSIFIER_TRUST)

    @property
    def is_of_vote(self) -> bool:
        return self in (Confidence.VOTE_TRUST, Confidence.VOTE_SHARE)

    @property
    def is_probability(self) -> bool:
        return self in (Confidence.PROBABILITY, Confidence.FUSION)


class Method(NamedTuple):
    view: str | None  # None for the fusion, which draws on them all
    confidence: Confidence

    def __str__(self) -> str:
        return str(self.confidence) if self.view is None else f"{self.view}/{self.confidence}"

    @staticmethod
    def named(name: str) -> "Method":
        """From the whole name, as it is stored."""
        view, _, confidence = name.rpartition("/")
        return Method(view or None, Confidence(confidence))

    @property
    def is_yours(self) -> bool:
        return self.view == YOURS


FUSION = Method(None, Confidence.FUSION)


@dataclass(frozen=True)
class Standard:
    mean: float = 0.0
    spread: float = 1.0

    def __post_init__(self) -> None:
        if self.spread <= 0:
            raise ValueError("`spread` must be above 0")

    @staticmethod
    def of(values: Float64) -> "Standard":
        return Standard(float(values.mean()), float(values.std()) or 1.0)

    def score(self, values: Float64) -> Float64:
        return (values - self.mean) / self.spread


@dataclass(frozen=True)
class LabelRule:
    """Where a row may have several labels: a logistic model of each, and the log-odds from which it is predicted."""

    weights: dict[str, float]  # by signal
    intercepts: list[float]  # by label
    thresholds: list[float]
    set_slope: float = 1.0  # on the log-odds that the whole set is right
    set_intercept: float = 0.0


@dataclass(frozen=True)
class Fit:
    """What the dev rows fitted and chose. Without them there is no fusion, and novelty is a plain distance."""

    chosen: str
    novelty_view: str
    inverse_temperatures: dict[str, float] = field(default_factory=dict)  # by view
    weights: dict[str, float] = field(default_factory=dict)  # of the fusion, by signal
    distance: Standard = Standard()  # to the nearest reference
    logit: Standard = Standard()  # the fusion's highest
    ranking: list[str] = field(default_factory=list)  # the methods, best first; format 1 kept only `chosen`
    label_rules: dict[str, LabelRule] = field(default_factory=dict)  # of the fusion, and of signals on their own

    @property
    def fuses_yours(self) -> bool:
        return f"{YOURS}/scores" in self.weights

    def novelty(self, distance: Float64, top_logit: Float64) -> Float64:
        """Far from every reference, and with no class in favour, each in dev's standard deviations."""
        return (self.distance.score(distance) - self.logit.score(top_logit)) / 2


def unfitted(run: Run, with_yours: bool) -> Fit:
    """Novelty is measured where labels have not pulled every text towards a class."""
    chosen = plain_method(run, YOURS if with_yours else run.views[0])
    return Fit(str(chosen), min(run.manifest.views, key=lambda view: view.is_supervised).name)


def plain_method(run: Run, view: str) -> Method:
    """The first paper's method: the vote with its trust. A classifier that the user brought stands in for the vote."""
    is_brought = view == YOURS or run.view(view).own_classes
    return Method(view, Confidence.CLASSIFIER_TRUST if is_brought else Confidence.VOTE_TRUST)


def methods_for(run: Run, rows: Rows, fit: Fit, with_yours: bool) -> list[Method]:
    methods = []
    if with_yours:
        methods.append(Method(YOURS, Confidence.CLASSIFIER_TRUST))
        methods += [Method(YOURS, Confidence.PROBABILITY)] * (rows.probabilities is not None)
        methods += [Method(YOURS, Confidence.STATED)] * (rows.confidence is not None)
    for view in sorted(run.views, key=lambda view: not run.has_classifier(view)):
        methods += [Method(view, Confidence.VOTE_TRUST), Method(view, Confidence.VOTE_SHARE)]
        if run.has_classifier(view):
            methods += [Method(view, Confidence.CLASSIFIER_TRUST), Method(view, Confidence.PROBABILITY)]
    return methods + [FUSION] * bool(fit.weights)


def best_method(run: Run, methods: Sequence[Method], fit: Fit, view: str | None) -> Method:
    """The best on dev among those of the view, or among all but the user's own."""

    def is_eligible(method: Method) -> bool:
        if method == FUSION:
            return view is None or (run.views == [view] and not fit.fuses_yours)
        return not method.is_yours if view is None else method.view == view

    ranked = map(Method.named, fit.ranking or [fit.chosen])
    eligible = (method for method in ranked if method in methods and is_eligible(method))
    return next(eligible, plain_method(run, view or run.views[0]))


def method_named(run: Run, name: str, methods: Sequence[Method]) -> Method:
    """The end of a name is enough, where only one method has it."""
    matches = [each for each in methods if str(each) == name]
    matches = matches or [each for each in methods if str(each).casefold().endswith(f"/{name}".casefold())]
    matches = matches or [each for each in methods if str(each).casefold() == name.casefold()]
    if len(matches) != 1:
        known = [BEST, *map(str, matches or methods)]
        raise XnlpError(
            f"{run.path} has no one method {name!r} for these rows; choose from {listing(known, len(known))}"
        )
    return matches[0]
