"""The labels that measure the traffic's accuracy: those of a file from `pick`, of any other file, or the log's own."""

import re
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.core.errors import XnlpError, counted, listing
from xnlp_tui.core.labels import Labels
from xnlp_tui.core.rows import Reading, Rows
from xnlp_tui.data.in_memory import Data
from xnlp_tui.monitoring.picked_file import Picked, read_picked
from xnlp_tui.prediction.prepared import PreparedRun


class Truth(NamedTuple):
    """A value for each labelled row."""

    labels: Labels
    places: Int64  # ascending; in the traffic, or else in `apart`
    weights: Float64 | None  # None where the rows were drawn evenly
    apart: Rows | None
    notes: list[str]


def truth_of(prepared: PreparedRun, traffic: Rows, labelled: Data | None, reading: Reading) -> Truth:
    run = prepared.run
    if labelled is not None and (picked := read_picked(labelled, reading, run.classes, run.is_multi_label)):
        truth, source = _linked(picked, traffic), picked.rows.source
    else:
        rows = traffic if labelled is None else prepared.read(labelled, reading)
        places, source = np.flatnonzero(rows.labels.present), rows.source
        if labelled is not None and not len(places):
            raise XnlpError(f"{source} has no labels; fill them in, or see --label-column")
        notes = [] if labelled is None else list(rows.notes)
        if len(places) and (labelled is not None or len(places) < len(rows)):
            count = counted(len(places), "labelled row")
            notes.append(f"taking the {count} of {source} to be a random sample of the traffic")
        truth = Truth(rows.labels[places], places, None, None if labelled is None else rows, notes)
    if unknown := [name for name in truth.labels.compact().classes if name not in run.classes]:
        truth.notes.append(f"{source} has labels that the run lacks, so those rows count as wrong: {listing(unknown)}")
    return truth


def _linked(picked: Picked, traffic: Rows) -> Truth:
    rows, places, weights = picked.rows, picked.places(), picked.weights()
    notes, way_out = list(rows.notes), "pick rows from this traffic with --for estimate"
    if weights is None:
        raise XnlpError(
            f"{rows.source} has no weights, and rows picked for training are too hard to measure by; {way_out}"
        )
    if places.max() >= len(traffic) or not _has_texts_of(rows, traffic.take(places)):
        raise XnlpError(f"{rows.source} was picked from other rows than {traffic.source}; give those, or {way_out}")
    numbers, counts = np.unique(places, return_counts=True)
    if counts.max() > 1:
        raise XnlpError(f"{rows.source} has row {listing(numbers[counts > 1].tolist())} twice; keep each row once")
    if abs(weights.sum() - len(traffic)) > 0.5:
        notes.append(
            f"the weights of {rows.source} add up to {weights.sum():,.0f} rows, and {traffic.source} has "
            f"{len(traffic):,}; the accuracy is biased if the log has changed, or if hard rows were deleted"
        )
    if lacking := int((~rows.labels.present).sum()):
        notes.append(
            f"{rows.source}: left out {counted(lacking, 'row')} without a label, which is sound only if they were not "
            "skipped for being hard; give a row that fits no class a label such as 'other'"
        )
    kept = (order := np.argsort(places))[rows.labels.present[order]]
    return Truth(rows.labels[kept], places[kept], weights[kept], None, notes)


def _has_texts_of(picked: Rows, original: Rows) -> bool:
    """Mostly, and by their plain letters, since a spreadsheet may respell numbers and lose other characters."""
    if picked.texts is None or original.texts is None:
        return True
    pairs = zip(picked.texts, original.texts, strict=True)
    return 2 * sum(
        len({re.sub("[^a-z]", "", text[:1_000].lower())[:30] for text in pair}) == 1 for pair in pairs
    ) >= len(picked)
