"""Every way to predict with a confidence, what dev rows fit and choose among them, and novelty."""

from dataclasses import replace

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.core.labels import Labels
from xnlp_tui.evaluation.figures import FUSION, Confident, Fit, Judged, Standard
from xnlp_tui.evaluation.measures import measure
from xnlp_tui.prediction.evidence import Classifier, Evidence
from xnlp_tui.prediction.fusion import Signal, fit_weights, fuse


def fit_on_dev(evidence: Evidence, truth: Labels, unfitted: Fit) -> Fit:
    if not ((truth.codes >= 0) & (truth.codes < evidence.classes)).any():
        return unfitted
    temperatures = {
        view: fit_weights({"": _raw(classifier)}, _column_of(classifier, truth.codes), len(classifier.columns))[""]
        for view, classifier in evidence.classifiers.items()
        if not classifier.is_stated and np.isin(truth.codes, classifier.columns).any()
    }
    weights = fit_weights(evidence.signals(), truth.codes, evidence.classes)
    top_logits = fuse(evidence.signals(), weights, evidence.count, evidence.classes).top_logit
    standards = [
        Standard(float(each.mean()), float(each.std()) or 1.0) for each in (_nearest(evidence, unfitted), top_logits)
    ]
    fit = replace(
        unfitted, inverse_temperatures=temperatures, weights=weights, distance=standards[0], logit=standards[1]
    )
    areas = {name: measure(name, method, truth).aurc or 0 for name, method in judge(evidence, fit).methods.items()}
    return replace(fit, chosen=min(areas, key=lambda name: (areas[name], name != unfitted.chosen)))


def judge(evidence: Evidence, fit: Fit) -> Judged:
    methods = {}
    for view in evidence.classifiers | evidence.voters:
        if voters := evidence.voters.get(view):
            predicted = voters.scored.predicted
            methods[f"{view}/vote-trust"] = Confident(predicted, voters.scored.trust)
            methods[f"{view}/vote-share"] = Confident(predicted, (voters.classes == predicted[:, None]).mean(axis=1))
        if classifier := evidence.classifiers.get(view):
            predicted = classifier.scored.predicted
            methods[f"{view}/classifier-trust"] = Confident(predicted, classifier.scored.trust)
            if classifier.scores is not None:
                methods[f"{view}/probability"] = Confident(
                    predicted, _probability(classifier, fit.inverse_temperatures.get(view, 1.0))
                )
    novelty = _nearest(evidence, fit)
    if fit.weights:
        fused = fuse(evidence.signals(), fit.weights, evidence.count, evidence.classes)
        methods[FUSION] = Confident(fused.predicted, fused.probability)
        novelty = (
            (novelty - fit.distance.mean) / fit.distance.spread - (fused.top_logit - fit.logit.mean) / fit.logit.spread
        ) / 2
    return Judged(methods, novelty)


def _nearest(evidence: Evidence, fit: Fit) -> Float64:
    return evidence.voters[fit.novelty_view].leader_distances[:, 0].copy()


def _raw(classifier: Classifier) -> Signal:
    return lambda rows: np.asarray(np.asarray(classifier.scores)[rows], np.float64)


def _column_of(classifier: Classifier, codes: Int64) -> Int64:
    """-1 for a class that has none, and for a missing label."""
    places = np.full(2 + max(classifier.columns.max(), codes.max()), -1)
    places[classifier.columns] = np.arange(len(classifier.columns))
    return places[codes]


def _probability(classifier: Classifier, inverse_temperature: float) -> Float64:
    """Of the predicted class. The user's own are taken as they are."""
    scores, predicted = np.asarray(classifier.scores), classifier.scored.predicted
    if not classifier.is_stated:
        return fuse({"": _raw(classifier)}, {"": inverse_temperature}, *scores.shape).probability
    columns = _column_of(classifier, predicted)
    return np.where(columns < 0, 0.0, scores[np.arange(len(scores)), columns])
