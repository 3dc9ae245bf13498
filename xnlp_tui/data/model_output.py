"""Which columns hold what the user's own model said, under the headings that common tools write.

A heading only suggests a role. The cells must bear it out, so `predicted_language` beside sentiments is left alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xnlp_tui.core.errors import quoted
from xnlp_tui.core.labels import natural_order
from xnlp_tui.core.spellings import respelt
from xnlp_tui.data import headings, notation
from xnlp_tui.data.headings import plain
from xnlp_tui.data.sample import Purpose, Sample
from xnlp_tui.data.table import Columns, Packed

_JUDGED, _FEWEST_JUDGED = 200, 10  # rows, which show if a list follows the classes
IF_PREDICTED = "if that is your model's prediction, name it with --predicted-column"


def stated_probabilities(sample: Sample) -> dict[str, int]:
    """The columns `prob_<label>`."""
    found: dict[str, int] = {}
    for column in list(sample.free):
        label = headings.probability_class(sample.headings[column])
        if label and not sample.is_wordy(column) and found.setdefault(label, column) != sample.take(column):
            raise sample.refusal(f"has two columns of probabilities for {quoted(label)}")
    return _in_order(found)


def looks_like_output(sample: Sample, column: int) -> bool:
    """Such a column is never guessed to be the text or the true label."""
    heading = sample.plain[column]
    numbers = headings.CONFIDENCE, headings.PROBABILITY, headings.PROBABILITIES, headings.LOGITS
    if headings.PREDICTION.fullmatch(heading) or sample.is_scored(column):
        return True
    if any(pattern.fullmatch(heading) for pattern in numbers):
        return not sample.mostly(column, lambda cell: cell if isinstance(cell, str) and cell[0].isalpha() else None)
    return sample.has_header and sample.is_shares(column) and not sample.is_marks(column) and not sample.recurs(column)


def with_model_output(sample: Sample, columns: Columns, classes: Sequence[str], purpose: Purpose) -> Columns:
    """`classes` are the run's, or else those that the sample's labels show."""
    knows_labels = bool(purpose.label_heading) or columns.label is not None
    may_have_several = purpose.several or purpose.classes is None
    if columns.predicted is not None:
        classes = classes or sorted(set(sample.labels(columns.predicted)), key=natural_order)
    for form, group in _columns_by_class(sample, classes):
        is_marks = all(map(sample.is_marks, group.values()))
        if is_marks and "pred" in form and "prob" not in form and len(group) > 1:
            if not columns.has_predictions and (may_have_several or sample.sum_to_one(group.values())):
                columns = replace(columns, predicted_marks=group)
                sample.take_all(group.values())
        elif not columns.probabilities and not (is_marks and form == "*"):
            columns = replace(columns, probabilities=group)
            sample.take_all(group.values())
    if not columns.probabilities:
        columns = _with_packed(sample, columns, classes)
    if not columns.has_predictions:
        columns = replace(columns, predicted=sample.take(_predicted(sample, classes, knows_labels)))
    if not columns.has_probabilities and columns.confidence is None and len(classes) == 2:
        columns = replace(columns, probabilities=_lone_probability(sample, columns, classes))
    if columns.has_predictions and columns.confidence is None:
        columns = replace(columns, confidence=sample.take(next(iter(_confidences(sample)), None)))
    return columns


def unused_output(
    sample: Sample, columns: Columns, classes: Sequence[str], label_heading: str | None
) -> Iterator[tuple[list[int], str]]:
    """The columns left over that look like a model's output, each kind with the way to use it."""
    may_be_any = _are_words(classes) and not columns.has_predictions
    labels = [] if columns.label is None else sample.cells(columns.label)
    alike = [
        column
        for column in sample.free
        if (may_be_any or _may_name_predictions(sample.plain[column]))
        and not headings.ANNOTATOR.fullmatch(sample.plain[column])
        and sample.cells(column) != labels
        and (sample.holds_classes(column, classes) or _is_named_prediction(sample, column, columns))
    ]
    truths = [column for column in alike if sample.plain[column] in (*headings.TRUTH, plain(label_heading or "label"))]
    yield truths, "if that is the true label, name it with --label-column"
    others = [column for column in alike if column not in truths]
    yield others, IF_PREDICTED
    lone = sample.headed(headings.PROBABILITY) if len(classes) == 2 else []  # more likely that of one class
    confidences = [] if columns.has_predictions else [each for each in _confidences(sample) if each not in lone]
    pair = set() if columns.label is None else {sample.plain[each] for each in (columns.label, *confidences)}
    which = "if 'label' holds a pipeline's, name it" if pair == {"label", "score"} else "name those"
    yield confidences, f"a confidence needs predictions, so {which} with --predicted-column"
    numbers = [
        column
        for column in sample.free
        if column not in (*alike, *confidences)
        and not columns.has_probabilities
        and ((column in lone and sample.is_shares(column)) or _looks_like_probabilities(sample, column, classes))
    ]
    yield numbers, "to use probabilities, give each class a column prob_<label> with numbers from 0 to 1"


def _columns_by_class(sample: Sample, classes: Sequence[str]) -> Iterator[tuple[str, dict[str, int]]]:
    """Groups of columns whose headings have one form, such as `p_*`, and name the classes."""
    forms: dict[str, dict[str, int]] = defaultdict(dict)
    for column in sample.free:
        if sample.is_shares(column) or sample.is_marks(column):
            for form, name in headings.class_readings(sample.headings[column]):
                forms[form][name] = column
    for form, group in forms.items():
        spelt = dict(zip(group, respelt(list(group), classes, distinct=True), strict=True))
        matched = {name: column for name, column in group.items() if spelt[name] in classes}
        if not all(map(sample.is_marks, matched.values())):  # `.pred_class` beside `.pred_0` is no third class
            group = {name: column for name, column in group.items() if name in matched or not sample.is_marks(column)}
        if not set(group.values()) <= set(sample.free):
            group = matched = {name: column for name, column in matched.items() if column in sample.free}
        is_whole = (
            len(group) > 1 and (matched or ("prob" in form and not classes)) and sample.sum_to_one(group.values())
        )
        if is_whole or (len(matched) > 1 and form != "*" and 2 * len(matched) >= len(classes)):
            yield form, _in_order(group)
        elif len(group) == len(matched) == 1 and len(classes) <= 2 and form != "*" and "score" not in form:
            yield form, matched  # `positive_score` may as well be a lexicon's
        elif len(matched) == len(classes) > 1:
            yield form, _in_order(matched)


def _with_packed(sample: Sample, columns: Columns, classes: Sequence[str]) -> Columns:
    """One cell may hold the scores of all classes, or a prediction with its score."""
    for column in [*([] if columns.predicted is None else [columns.predicted]), *sample.free]:
        heading = sample.plain[column]
        patterns = headings.PROBABILITIES, headings.PREDICTION, headings.MODEL, headings.ANSWER
        is_named = column == columns.predicted or any(pattern.fullmatch(heading) for pattern in patterns)
        if not (is_named or (sample.is_scored(column) and sample.holds_classes(column, classes))):
            continue
        if sample.mostly(column, notation.scores):
            found = [notation.scores(value) or {} for value in sample.values(column)]
            names = sorted({name for scores in found for name in scores}, key=natural_order)
            if max(map(len, found)) == 1 and columns.predicted in (None, column):
                sample.take_all([column])
                confidence = column if columns.confidence is None else columns.confidence
                columns = replace(columns, predicted=column, confidence=confidence)
                continue
            if min(map(len, found)) < len(names):  # only the likeliest are given, so later rows may bring others
                names += sorted(set(classes) - set(respelt(names, classes)), key=natural_order)
            packed = Packed(column, names, True)
        elif headings.PROBABILITIES.fullmatch(heading) and sample.mostly(column, notation.vector):
            first = notation.vector(sample.values(column)[0])
            if first is None or len(first) != len(classes) or first.min() < 0 or first.max() > 1 + 1e-6:
                continue
            if not _may_be_in_order(sample, column, columns.predicted, classes):
                continue
            packed = Packed(column, list(classes), False)
        else:
            continue
        sample.take_all([column])
        return replace(columns, packed=packed, predicted=None if column == columns.predicted else columns.predicted)
    return columns


def _as_classes(cells: Sequence[object], classes: Sequence[str]) -> list[str]:
    return respelt([notation.as_text(cell).strip() for cell in cells], classes)


def _may_be_in_order(sample: Sample, column: int, predicted: int | None, classes: Sequence[str]) -> bool:
    """Lists without names follow the classes, unless they gainsay the predictions, or fall as `labels` do."""
    lists = [notation.vector(cell) for cell in sample.cells(column, _JUDGED)]
    tops = [None if each is None or len(each) != len(classes) else classes[int(each.argmax())] for each in lists]
    if predicted is not None:
        said = _as_classes(sample.cells(predicted, _JUDGED), classes)
        agree = [top == name for top, name in zip(tops, said, strict=True) if name in classes]
        return len(agree) < _FEWEST_JUDGED or 2 * sum(agree) >= len(agree)
    return not ("labels" in sample.plain and all(each is None or (np.diff(each) <= 0).all() for each in lists))


def _predicted(sample: Sample, classes: Sequence[str], knows_labels: bool) -> int | None:
    """A vague heading counts only where it cannot be the labels', and the classes are words: any flag holds 0 and 1."""
    vague = (headings.MODEL, headings.ANSWER) if knows_labels and _are_words(classes) else ()
    for pattern in headings.PREDICTION, *vague:
        matches = [
            column
            for column in sample.headed(pattern)
            if sample.holds_classes(column, classes)
            or (not classes and _says_prediction(sample, column) and not sample.is_shares(column))
        ]
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None


def _may_name_predictions(heading: str) -> bool:
    patterns = headings.PREDICTION, headings.MODEL, headings.ANSWER, headings.OTHER_LABEL
    return not heading.startswith(("is_", "has_")) and any(pattern.fullmatch(heading) for pattern in patterns)


def _are_words(classes: Sequence[str]) -> bool:
    return not all(notation.number(name) is not None or notation.mark(name) is not None for name in classes)


def _says_prediction(sample: Sample, column: int) -> bool:
    """With no classes to check its cells against. `llm_answer` does, where `llm` may name the model."""
    heading = sample.plain[column]
    if headings.PROBABILITIES.fullmatch(heading):
        return False
    return "pred" in heading or bool(headings.ANSWER.fullmatch(heading) or heading.endswith("_label"))


def _lone_probability(sample: Sample, columns: Columns, classes: Sequence[str]) -> dict[str, int]:
    """Of two classes, a heading such as `probability` may give that of one, whichever was predicted."""
    predicted, label = columns.predicted, None if columns.label is None else sample.plain[columns.label]
    for column in filter(sample.is_shares, (*sample.headed(headings.PROBABILITY), *sample.headed(headings.SCORE))):
        if predicted is None:
            heading, positive = sample.plain[column].removeprefix(f"{label}_"), respelt(["1", "0"], classes)
            is_own = headings.OWN_PROBABILITY.fullmatch(heading) or headings.SCORE.fullmatch(heading)
            if is_own and heading != "score" and set(positive) == set(classes) and not sample.is_marks(column):
                sample.take(column)
                return {positive[0]: column}
            continue
        said = _as_classes(sample.cells(predicted), classes)
        pairs = list(zip(said, map(notation.number, sample.cells(column)), strict=True))
        shares = {name: [share for each, share in pairs if each == name and share is not None] for name in classes}
        for low, high in classes, classes[::-1]:
            if shares[low] and min(shares[low]) < 0.5 and max(shares[low]) <= min(shares[high], default=0.5):
                sample.take(column)
                return {high: column}
    return {}


def _confidences(sample: Sample) -> list[int]:
    stated = [column for column in sample.headed(headings.CONFIDENCE) if sample.mostly(column, notation.confidence)]
    shares = (*sample.headed(headings.PROBABILITY), *sample.headed(headings.SCORE))
    return stated + [column for column in shares if sample.is_shares(column) and not sample.is_marks(column)]


def _is_named_prediction(sample: Sample, column: int, columns: Columns) -> bool:
    has_answers = columns.has_predictions or columns.has_probabilities
    is_named = "pred" in sample.plain[column] or bool(headings.PREDICTION.fullmatch(sample.plain[column]))
    return is_named and not has_answers and not sample.is_shares(column)


def _looks_like_probabilities(sample: Sample, column: int, classes: Sequence[str]) -> bool:
    if headings.SCORE.fullmatch(sample.plain[column]) and not sample.mostly(column, notation.number):
        return sample.mostly(column, notation.vector)
    if headings.LOGITS.fullmatch(sample.plain[column]) or headings.PROBABILITIES.fullmatch(sample.plain[column]):
        return sample.mostly(column, notation.vector) or sample.mostly(column, notation.scores)
    if not sample.mostly(column, notation.number) or sample.is_marks(column):
        return False
    if sample.plain[column] == "decision_function" or headings.PREDICTION.fullmatch(sample.plain[column]):
        return True
    return any(
        "prob" in form or respelt([name], classes)[0] in classes or (name.isdigit() and sample.is_shares(column))
        for form, name in headings.class_readings(sample.headings[column])
    )


def _in_order(by_class: dict[str, int]) -> dict[str, int]:
    return {name: by_class[name] for name in sorted(by_class, key=natural_order)}
