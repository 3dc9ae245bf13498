"""Gives each column its role: by the user's flags, else by heading, else by content where only one reading fits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from xnlp_tui.core.errors import XnlpError, listing, quoted
from xnlp_tui.core.labels import natural_order
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.core.spellings import respelt
from xnlp_tui.data import headings, notation
from xnlp_tui.data.column_note import described
from xnlp_tui.data.headings import RARER, USUAL, plain
from xnlp_tui.data.model_output import (
    looks_like_output,
    stated_probabilities,
    unused_output,
    with_model_output,
)
from xnlp_tui.data.sample import Purpose, Sample, nearest_heading
from xnlp_tui.data.table import Columns

_FEWEST_DIMENSIONS = 8  # of a vector whose heading does not say that it is one
_PAIRS = "pairs of texts are not supported, so join the two in one column"
_PICKED = (
    "`xnlp pick` chose these rows for being hard, so figures on them do not hold for the traffic; "
    "for its accuracy, use `monitor --labelled`"
)


def find_columns(sample: Sample, reading: Reading, purpose: Purpose) -> Columns:
    flags, classes = reading.flags(), purpose.classes or ()
    marks = _flagged_marks(sample, flags.get("label", ""))
    found = {
        role: sample.take(_flagged(sample, role, flag, purpose))
        for role, flag in flags.items()
        if not (role == "label" and marks)
    }
    for role, heading in ("text", purpose.trained.text_column), ("label", purpose.trained.label_column):
        if heading and role not in flags and (named_alike := _headed_so(sample, heading)):
            found[role] = sample.take(named_alike[0])
    flagged, picked = {role for role, column in found.items() if column is not None}, _picked(sample, purpose)
    probabilities = stated_probabilities(sample)
    if purpose.several and not marks and "label" not in flagged:
        marks = _marks_of_classes(sample, classes)
    if not flagged & {"label", "predicted"}:
        found |= _pipeline_output(sample, classes, purpose.label_heading)
    if found.get("label") is None and not marks and not {"label", "labels", *headings.TRUTH} & set(sample.plain):
        found["label"] = sample.take(_as_in_training(sample, purpose))
    if found.get("predicted") is None and {"prediction", "predictedlabel"} <= set(sample.plain):
        found["predicted"] = sample.take(next(iter(_headed_so(sample, "predictedlabel")), None))  # Spark's is an index
    for role in USUAL:
        if found.get(role) is None and not (role == "label" and marks):
            found[role] = sample.take(_headed(sample, role, classes))
    vector = _vector_by_content(sample, classes) if (named := found.pop("vector")) is None else [named]
    has_text = found["text"] is not None
    if found.get("label") is None and not marks:
        found["label"] = sample.take(_as_in_training(sample, purpose))
    if is_guess := found.get("label") is None and not marks:
        marks = _marks_of_classes(sample, classes) if classes else _marks_by_content(sample)
        found["label"] = None if marks else sample.take(_label_by_content(sample, purpose, has_text or bool(vector)))
    if not has_text and (named is None or purpose.ignore_vectors):
        found["text"] = sample.take(_text_by_content(sample, is_needed=not vector and not purpose.is_comparison))
    if (label := found.get("label")) is None and not marks and purpose.is_training:
        raise sample.refusal("has no column of labels")
    if not classes and sample.free:
        classes = sorted(set(marks if label is None else sample.labels(label)), key=natural_order)
    columns = Columns(**found, vector=vector, label_marks=marks, probabilities=probabilities)  # type: ignore[arg-type]
    columns = with_model_output(sample, columns, classes, purpose)
    unused = [(picked, _PICKED), *(_unused(sample, columns, classes, purpose) if sample.free else ())]
    if vector and purpose.ignore_vectors and columns.text is not None:
        unused.append((vector, "to use those vectors in place of the texts, run `xnlp import`"))
        columns = replace(columns, vector=())
    may_be_predicted = is_guess and bool(purpose.label_heading) and sample.has_header and not columns.has_predictions
    return described(sample, columns, flagged, unused, may_be_predicted)


def check_flags(reading: Reading, *files: Rows, trained: Reading | None = None) -> None:
    """Refuses a flag that names a column of none of a command's files.

    `trained` is how the run's training file was read, if that file is not among them.
    """
    for role, flag in reading.flags().items():
        if trained is not None and role in ("text", "label") and trained.flags().get(role) == flag:
            continue
        if any(not rows.headings and _has_role(rows, role) for rows in files):  # as a run of format 1 stores them
            continue
        found = [rows.headings[role] for rows in files if role in rows.headings]
        if files and not any(flag.strip().isdigit() or _plain_list(flag) == _plain_list(each) for each in found):
            present = [heading for rows in files for heading in (*rows.headings.values(), *rows.columns)]
            raise XnlpError(
                f"--{role}-column {quoted(flag)} names no column of "
                f"{' or '.join(dict.fromkeys(rows.source for rows in files))}{nearest_heading(flag, present)}; "
                f"choose among {listing(dict.fromkeys(present), 12)}"
            )


def _has_role(rows: Rows, role: str) -> bool:
    return bool({"text": rows.texts, "label": rows.labels.names, "predicted": rows.predicted.names}.get(role))


def _plain_list(headings: str) -> set[str]:
    return set(map(plain, headings.split(",")))


def _called(sample: Sample, flag: str) -> list[int]:
    matches = [column for column in sample.filled if sample.headings[column] == flag.strip()]
    matches = matches or [column for column in sample.filled if sample.plain[column] == plain(flag)]
    return matches or [column for column in sample.filled if str(column + 1) == flag.strip()]


def _headed_so(sample: Sample, heading: str) -> list[int]:
    return [column for column in sample.free if sample.plain[column] == plain(heading)]


def _as_in_training(sample: Sample, purpose: Purpose) -> int | None:
    """The column under the heading that the training file's labels had."""
    alike = _headed_so(sample, purpose.label_heading) if purpose.label_heading else []
    held = (each for each in alike if purpose.adds_classes or sample.holds_classes(each, purpose.classes or ()))
    return next(held, None)


def _picked(sample: Sample, purpose: Purpose) -> Sequence[int]:
    """In a file from `xnlp pick`, the suggestion is no prediction of the user's."""
    is_picked = not purpose.is_training and sample.plain[:2] == ["suggested", "label"] and "row" in sample.plain
    sample.take_all(columns := _headed_so(sample, "suggested") if is_picked else [])
    return columns


def _flagged(sample: Sample, role: str, flag: str, purpose: Purpose) -> int | None:
    if len(matches := _called(sample, flag)) > 1:
        raise sample.refusal(f"has {len(matches)} columns called {quoted(flag)}", role)
    if matches and matches[0] not in sample.free:
        raise sample.refusal(f"cannot give column {sample.name(matches[0])} two roles", role)
    is_label = [column for column in sample.filled if sample.plain[column] in (*USUAL["label"], *headings.TRUTH)]
    if role == "predicted" and purpose.is_training and matches == is_label and len(sample.filled) == 2:
        return None  # the flag is for a pipeline's output among the queries
    # The flags serve every file of a command, and queries may lack what the training file has, or the reverse.
    is_needed = purpose.is_training if role == "label" else role == "text" and not purpose.is_comparison
    if matches or not is_needed or (purpose.classes is not None and len(sample.free) == 1):
        return matches[0] if matches else None
    raise sample.refusal(f"has no column {quoted(flag)}{nearest_heading(flag, sample.headings)}", role)


def _flagged_marks(sample: Sample, flag: str) -> dict[str, int]:
    """`--label-column toxic,insult` names a column of 0 and 1 for each label."""
    matches = [_called(sample, part) for part in flag.split(",")] if "," in flag and not _called(sample, flag) else []
    return _marks(sample, [each[0] for each in matches]) if all(matches) else {}


def _marks(sample: Sample, columns: Sequence[int]) -> dict[str, int]:
    sample.take_all(columns)
    names = [sample.headings[column] or str(column + 1) for column in columns]
    return dict(zip(map(_without_prefix, names) if all(map(_has_prefix, names)) else names, columns, strict=True))


def _has_prefix(heading: str) -> bool:
    return _without_prefix(heading) != heading


def _without_prefix(heading: str) -> str:
    return re.sub(r"^(labels?|true|cats)[_ .:-]+(?=.)", "", heading, flags=re.IGNORECASE)


def _marks_of_classes(sample: Sample, classes: Sequence[str]) -> dict[str, int]:
    """Where some are classes of the run, the rest of their kind are labels that it lacks."""
    columns = _mark_columns(sample)
    spelt = respelt([_without_prefix(sample.headings[column]) for column in columns], classes)
    known = [
        column
        for column, name in zip(columns, spelt, strict=True)
        if name in classes or sample.headings[column] in classes
    ]
    between = [column for column in columns if known[0] <= column <= known[-1]] if len(known) > 1 else []
    return _marks(sample, between)


def _mark_columns(sample: Sample) -> list[int]:
    return [
        column
        for column in sample.free
        if sample.headings[column]
        and sample.is_marks(column)
        and not headings.PREDICTION.fullmatch(sample.plain[column])
    ]


def _marks_by_content(sample: Sample) -> dict[str, int]:
    """Two columns of 0 and 1 may be mere flags, so they count only where nothing else could be the label."""
    columns = _mark_columns(sample)
    rivals = (column for column in _guessable(sample) if column not in columns and sample.recurs(column))
    return _marks(sample, columns) if len(columns) > 2 or (len(columns) == 2 and not list(rivals)) else {}


def _pipeline_output(sample: Sample, classes: Sequence[str], label_heading: str | None) -> dict[str, int | None]:
    """A Hugging Face pipeline calls its prediction `label`, and its confidence `score`."""
    by_heading = {sample.plain[column]: column for column in sample.free}
    named = {*headings.TRUTH, plain(label_heading or "")} - {"", "label"}
    truths = [column for heading, column in by_heading.items() if heading in named]
    if len(truths) != 1 or not {"label", "score"} <= set(by_heading) or set(by_heading) & set(USUAL["predicted"]):
        return {}
    truth, said = truths[0], by_heading["label"]
    are_alike = sample.holds_classes(truth, classes) or sample.holds_classes(said, set(sample.labels(truth)))
    if not (are_alike and sample.is_shares(by_heading["score"])):
        return {}
    return {"label": sample.take(truth), "predicted": sample.take(said)}


def _headed(sample: Sample, role: str, classes: Sequence[str]) -> int | None:
    for usual in USUAL[role][:1], USUAL[role], RARER.get(role, ()):
        matches = [column for column in sample.free if sample.plain[column] in usual]
        if role == "text" and len(matches) > 1:  # `question` may be a label's column of 0 and 1
            matches = [column for column in matches if not sample.is_marks(column)]
        elif role == "label":
            matches = [column for column in matches if not sample.is_scored(column)]
        elif role == "vector":  # annotation tools export a place for vectors, though they were given none
            matches = [column for column in matches if set(map(type, sample.values(column))) - {dict}]
        if usual is RARER.get(role):
            matches = [column for column in matches if _could_be_labels(sample, column, classes)]
            return matches[0] if len(matches) == 1 else None
        if len(matches) > 1:
            raise sample.ambiguity(role, matches)
        if matches:
            return matches[0]
    return None


def _could_be_labels(sample: Sample, column: int, classes: Sequence[str]) -> bool:
    if classes:
        return sample.holds_classes(column, classes)
    return (sample.plain[column] in headings.TRUTH and sample.recurs(column)) or sample.mostly(
        column, notation.label_list
    )


def _vector_by_content(sample: Sample, classes: Sequence[str]) -> list[int]:
    """Columns of fractions that are numbered in a row, or one column of long lists of them."""
    runs: dict[str, dict[int, int]] = defaultdict(dict)
    for column in sample.free:
        if numbered := re.fullmatch(r"(\D*)(\d{1,6})", sample.plain[column]):
            runs[numbered[1]][int(numbered[2])] = column
    for prefix, run in runs.items():
        columns = [run[place] for place in sorted(run)]
        is_named = headings.DIMENSION.fullmatch(prefix)
        if len(run) < (2 if is_named else _FEWEST_DIMENSIONS) or re.search("prob|score|logit|pred", prefix):
            continue
        numbers = [notation.number(cell) for column in columns for cell in sample.cells(column, 5)]
        are_shares = all(each is not None and 0 <= each <= 1 for each in numbers)
        are_probabilities = are_shares and (len(run) == len(classes) or sample.sum_to_one(columns))
        are_fractions = any(each and each % 1 for each in numbers) and None not in numbers
        if (is_named and sample.mostly(columns[0], notation.number)) or (are_fractions and not are_probabilities):
            sample.take_all(columns)
            return columns
    for column in sample.free:
        first = notation.vector(sample.cells(column, 1)[0])
        is_long = first is not None and len(first) >= _FEWEST_DIMENSIONS and (first % 1).any()
        if is_long and not looks_like_output(sample, column):
            sample.take(column)
            return [column]
    return []


def _guessable(sample: Sample) -> list[int]:
    return [column for column in sample.free if sample.values(column) and not looks_like_output(sample, column)]


def _label_by_content(sample: Sample, purpose: Purpose, has_text: bool) -> int | None:
    free, classes = _guessable(sample), purpose.classes or ()
    if purpose.label_heading:  # the labels had another heading, so `model` is the user's
        free = [column for column in free if column not in sample.headed(headings.MODEL)]
    if purpose.is_training and not any(map(sample.recurs, free)):  # labels are needed, whatever their heading
        free += [each for each in sample.free if each not in free and sample.recurs(each) and sample.strings(each)]
    matches = [column for column in free if sample.holds_classes(column, classes)]
    if purpose.classes is not None and (matches or sample.has_header):
        free = matches
    if (purpose.is_training and len(free) < 2 - has_text) or (
        purpose.is_comparison and sample.has_header and not matches
    ):
        return None
    if not matches:
        # Joined tags seldom recur as whole cells.
        recurring = [column for column in free if sample.recurs(column) or sample.plain[column] in headings.PLURAL]
        recurring = [column for column in recurring if len(set(sample.labels(column))) > 1] or recurring
        matches = [column for column in recurring if sample.strings(column)] or recurring
    wordy = list(filter(sample.is_wordy, matches or free))
    if not matches and len(free) == 2 - has_text and (has_text or len(wordy) == 1):
        matches = [column for column in free if column not in wordy]
    elif len(matches) > 1 and not has_text and len(wordy) == 1:
        matches.remove(wordy[0])
    if len(matches) > 1:
        raise sample.ambiguity("label", matches)
    return matches[0] if matches and (has_text or len(sample.free) > 1) else None


def _text_by_content(sample: Sample, is_needed: bool) -> int | None:
    def texts(columns: Sequence[int]) -> list[int]:
        return [column for column in columns if any(type(value) is str for value in sample.values(column))]

    free = texts(_guessable(sample)) or (texts(sample.free) if is_needed else [])
    matches = list(filter(sample.is_wordy, free))
    if is_needed and not matches:  # `llm_response` is the text, rather than a column of names
        matches = [each for each in sample.free if sample.is_wordy(each) and not sample.recurs(each)] or free
    if len(matches) == 1 or not is_needed:
        return matches[0] if len(matches) == 1 else None
    if any(headings.SECOND_TEXT.fullmatch(sample.plain[column]) for column in matches):
        raise XnlpError(f"{sample.source} has two texts in a row ({', '.join(map(sample.name, matches))}); {_PAIRS}")
    raise sample.ambiguity("text", matches) if matches else sample.refusal("has no column of texts")


def _unused(
    sample: Sample, columns: Columns, classes: Sequence[str], purpose: Purpose
) -> Iterator[tuple[Sequence[int], str]]:
    yield from unused_output(sample, columns, classes, purpose.label_heading)
    if columns.label_marks:
        spoilt = [each for each in sample.free if sample.mostly(each, notation.mark) and not sample.is_marks(each)]
        yield spoilt, "a label's column may hold only 0 and 1"
    if columns.text is not None:
        yield list(filter(sample.is_wordy, sample.headed(headings.SECOND_TEXT))), _PAIRS
