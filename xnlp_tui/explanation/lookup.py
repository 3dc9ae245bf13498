"""Explains one row or text. Only its view reads it, and nothing is fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.events import notice
from xnlp_tui.core.limits import LONGEST_TEXT
from xnlp_tui.core.rows import Reading, Rows, no_labels
from xnlp_tui.evaluation.figures import Fit
from xnlp_tui.evaluation.session import Session
from xnlp_tui.explanation.evidence import Explanation, explanation_of
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.manifest import IMPORTED
from xnlp_tui.runs.run import Run
from xnlp_tui.runs.split import QUERIES, Split


def explain_row(session: Session, split: Split, row: int, search: Search) -> Explanation:
    if (place := split.place_of(row)) is None:
        raise _no_row(session.run, split, row)
    if stored := session.stored(split, search):
        return explanation_of(stored, place)
    return _alone(session, split.take(np.array([place])), replace(search, view=session.view_of(split, search)))


def explain_query(session: Session, path: Path, reading: Reading, row: int, search: Search) -> Explanation:
    rows = session.read(path, reading)
    if not 0 <= row < len(rows):
        raise XnlpError(f"{rows.source} has no row {row:,}; its rows are 0 to {len(rows) - 1:,}")
    return _alone(session, Split(QUERIES, rows.take(np.array([row])), {}), search)


def explain_text(session: Session, text: str, search: Search) -> Explanation:
    if session.run.views == [IMPORTED]:
        raise XnlpError(f"{session.run.path} holds imported vectors and no model to read a text; explain a row instead")
    if len(text) > LONGEST_TEXT:
        raise XnlpError(f"the text is past the limit of {LONGEST_TEXT:,} characters")
    rows = Rows("the text", np.arange(1), no_labels(1), no_labels(1), [text])
    return replace(_alone(session, Split(QUERIES, rows, {}), search), row=None)


def _alone(session: Session, one: Split, search: Search) -> Explanation:
    view, scorer = session.view_of(one, search), session.scorer(search)
    space = session.run.space_of(view)
    if IMPORTED not in one.views:  # encoding a stored row again gives its tokens' weights too
        one = replace(session.encoded(one.rows, [space]), name=one.name)
    results = scorer.results(scorer.search(one, search, is_fused=False), Fit(f"{space}/vote-trust", space), view)[view]
    for text in results.notices:
        notice(text)
    return explanation_of(results, 0)


def _no_row(run: Run, split: Split, row: int) -> XnlpError:
    source, numbers = split.rows.source, split.rows.numbers
    for other in map(run.split, run.splits):
        if other.rows.source == source and other.place_of(row) is not None:
            return XnlpError(f"row {row:,} of {source} is not in the {split.name} split; add --split {other.name}")
    rows = f"0 to {numbers[-1]:,}" if len(numbers) == numbers[-1] + 1 else listing(numbers.tolist())
    return XnlpError(f"the {split.name} split of {run.path} has no row {row:,}; its rows are {rows}")
