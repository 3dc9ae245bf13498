"""From scored queries to the first paper's figures."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Bool, Float64
from xnlp_kernels.hubness import k_occurrence, skewness
from xnlp_kernels.risk import areas, best_risk_curve, risk_curve
from xnlp_tui.core.labels import Labels
from xnlp_tui.evaluation.figures import (
    Agreement,
    Charts,
    ClassFigures,
    Confident,
    Confusion,
    Correlations,
    CurvePoint,
    Evaluation,
    Method,
    Scored,
)

_CURVE_POINTS, _TRUST_BINS, _CONFUSIONS = 200, 100, 30
_RESAMPLES, _MOST_RESAMPLED = 200, 10_000


class Setting(NamedTuple):
    view: str
    split: str
    metric: str


def evaluate_scored(
    setting: Setting,
    scored: Scored,
    references: Labels,
    truth: Labels,
    agreement: Agreement | None = None,
) -> Evaluation:
    """`truth` is coded like `scored.predicted`, by names that start with the references'."""
    queries, k = scored.neighbours.shape
    occurrences = k_occurrence(scored.neighbours, len(references))
    classes = _class_figures(scored, references, truth)
    headline = measure("", Confident(scored.predicted, scored.trust), truth)
    return Evaluation(
        *setting,
        k=k,
        references=len(references),
        queries=queries,
        labelled=int(truth.present.sum()),
        accuracy=headline.accuracy,
        aurc=headline.aurc,
        e_aurc=headline.e_aurc,
        mean_trust=_mean(scored.trust),
        hubness=_defined(skewness(occurrences, len(references))),
        chance_hubness=math.sqrt(len(references) / (k * queries)),
        top_hub_share=int(occurrences.max()) / queries,
        unknown_labels=[figures.label for figures in classes if figures.support and not figures.references],
        classes=classes,
        correlations=Correlations(
            trust=correlation([(figures.hubness, figures.mean_trust) for figures in classes]),
            precision=correlation([(figures.hubness, figures.precision) for figures in classes]),
        ),
        methods=[],
        charts=_charts(scored, truth),
        agreement=agreement,
    )


def measure(name: str, method: Confident, truth: Labels, chosen: bool = False) -> Method:
    wrong = (method.predicted != truth.codes)[truth.present]
    if not len(wrong):
        return Method(name, None, None, None, chosen)
    aurc, e_aurc = areas(risk_curve(method.confidence[truth.present], wrong), int(wrong.sum()))
    return Method(name, float((~wrong).mean()), aurc, e_aurc, chosen)


def measure_all(methods: Mapping[str, Confident], truth: Labels, chosen: str) -> list[Method]:
    measured = [measure(name, method, truth, name == chosen) for name, method in methods.items()]
    return [replace(each, aurc_interval=_interval(methods[each.name], truth, each.aurc)) for each in measured]


def _interval(method: Confident, truth: Labels, aurc: float | None) -> tuple[float, float] | None:
    """Many rows are resampled in part, and the spread is then narrowed by the square root of that part."""
    if aurc is None:
        return None
    confidence, wrong = method.confidence[truth.present], (method.predicted != truth.codes)[truth.present]
    order = np.lexsort((wrong, -confidence))  # so that the order of the rows cannot matter
    size, random = min(len(order), _MOST_RESAMPLED), np.random.default_rng(0)
    draws = (order[np.sort(random.integers(len(order), size=size))] for _ in range(_RESAMPLES))
    ends = np.quantile([risk_curve(confidence[rows], wrong[rows]).mean() for rows in draws], [0.025, 0.975])
    low, high = (aurc + (ends - aurc) * math.sqrt(size / len(order))).tolist()
    return low, high


def correlation(pairs: Sequence[tuple[float | None, float | None]]) -> float | None:
    """Pearson's r over the pairs in which both are defined."""
    values = np.array([pair for pair in pairs if None not in pair], np.float64).reshape(-1, 2)
    if len(values) < 2 or np.ptp(values, axis=0).min() < 1e-12:
        return None
    return statistics.correlation(*values.T.tolist())


def risk_coverage(confidence: Float64, wrong: Bool) -> list[CurvePoint]:
    """Evenly spaced points of the curve."""
    count = len(wrong)
    risks, best = risk_curve(confidence, wrong), best_risk_curve(count, int(wrong.sum()))
    thresholds = np.sort(confidence)[::-1]
    places = np.unique(np.ceil(np.linspace(0, count, _CURVE_POINTS + 1)[1:]).astype(np.int64)).tolist()
    return [CurvePoint(i / count, *(float(each[i - 1]) for each in (risks, best, thresholds))) for i in places if i]


def _class_figures(scored: Scored, references: Labels, truth: Labels) -> list[ClassFigures]:
    sizes, supports = references.among(truth.names).counts().tolist(), truth.counts().tolist()
    order = np.argsort(scored.predicted)
    groups = np.split(order, np.searchsorted(scored.predicted[order], np.arange(1, len(truth.names))))
    table = []
    for code, queries in enumerate(groups):
        labels = truth[queries]
        right, hubs = int((labels.codes == code).sum()), np.unique_counts(scored.neighbours[queries, 0]).counts
        figures = ClassFigures(
            label=truth.names[code],
            references=sizes[code],
            support=supports[code],
            predicted=len(queries),
            precision=right / int(labels.present.sum()) if labels.present.any() else None,
            recall=right / supports[code] if supports[code] else None,
            mean_trust=_mean(scored.trust[queries]) if len(queries) else None,
            hubness=_defined(skewness(hubs, len(references))),
            chance_hubness=math.sqrt(len(references) / len(queries)) if len(queries) else None,
            top_hub_share=int(hubs.max()) / len(queries) if len(queries) else None,
        )
        if figures.references or figures.support or figures.predicted:
            table.append(figures)
    return table


def _charts(scored: Scored, truth: Labels) -> Charts:
    wrong = truth.present & (scored.predicted != truth.codes)
    right_bins, wrong_bins = (
        np.histogram(scored.trust[some], _TRUST_BINS, (0, 1))[0].tolist() for some in (~wrong, wrong)
    )
    pairs, counts = np.unique_counts(truth.codes[wrong] * len(truth.names) + scored.predicted[wrong])
    confusions = [
        Confusion(truth.names[pairs[i] // len(truth.names)], truth.names[pairs[i] % len(truth.names)], int(counts[i]))
        for i in np.argsort(-counts, kind="stable")[:_CONFUSIONS]
    ]
    return Charts(risk_coverage(scored.trust[truth.present], wrong[truth.present]), right_bins, wrong_bins, confusions)


def _mean(values: Float64) -> float:
    """The same in any row order."""
    return float(np.sort(values).mean())


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
