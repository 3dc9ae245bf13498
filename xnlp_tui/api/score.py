"""`xnlp score`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from xnlp_tui.api.options import ScoreOptions, ScoringFlags, names_in, say, score_options
from xnlp_tui.calibration.refutation import PromiseWatch
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.rows import Rows
from xnlp_tui.data.in_memory import Data
from xnlp_tui.data.stdin import BadLine
from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.evaluation.records import records
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.slices import sliced
from xnlp_tui.grouping.columns import find_column, named_column, no_such_column
from xnlp_tui.monitoring.drift import DriftWatch
from xnlp_tui.prediction.policy import check_rows, edits_to
from xnlp_tui.prediction.predictions import Predictions
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.run import Run


def evaluate(
    run: Run | Data, queries: Data | None = None, *, by: str | Sequence[str] = (), **flags: Unpack[ScoringFlags]
) -> Evaluation:
    """The figures of `xnlp score`."""
    options = score_options(run, queries, **flags)
    return figures_of(options, results_of(options, names_in(by)), flags.get("method"))


def score_rows(
    run: Run | Data, queries: Data | None = None, *, keep: str | Sequence[str] = (), **flags: Unpack[ScoringFlags]
) -> Iterator[dict[str, Any]]:
    """The rows of `xnlp score --rows --format jsonl`."""
    options = score_options(run, queries, **flags)
    results = results_of(options)
    return records_of(
        options, results.split.rows, results.predictions, kept_columns(results.split.rows, names_in(keep))
    )


def results_of(options: ScoreOptions, by: Sequence[str] = ()) -> Results:
    results = sliced(options.session.results(options.split, options.settings, options.policy), by)
    if (policy := options.policy) is None:
        say(results.notes)
        return results
    promise, drift = PromiseWatch(policy), DriftWatch(policy.novelties)
    promise.add(results.split, results.predictions)
    refutations, other_model = promise.refutations(), promise.resemblance.other_model()
    say([*refutations, *other_model, *promise.resemblance.without_promise(), *results.notes])
    drift.add(results.predictions.novelty, results.predicted.codes + 1)
    drift.finish()
    objections = [*edits_to(policy), *refutations, *other_model]
    return replace(results, has_drifted=drift.has_drifted, is_refuted=bool(refutations), objections=objections)


def figures_of(options: ScoreOptions, results: Results, method: str | None) -> Evaluation:
    """Without a `method`, those of the view's plain method, even where a policy has another."""
    if options.policy is None or method is not None:
        return results.evaluation
    plain = options.session.results(results.split, replace(options.settings, method=None), options.policy)
    return sliced(plain, list(dict.fromkeys(each.column for each in results.evaluation.slices))).evaluation


def kept_columns(rows: Rows, keep: Sequence[str]) -> dict[str, Sequence[str]]:
    return dict(named_column(rows, name, flag="--keep")[:2] for name in keep)


def records_of(
    options: ScoreOptions, rows: Rows, predictions: Predictions, kept: Mapping[str, Sequence[str]]
) -> Iterator[dict[str, Any]]:
    return records(rows, predictions, options.settings.method is not None or options.run.is_multi_label, kept)


def answer_stream(options: ScoreOptions, keep: Sequence[str] = ()) -> Iterator[Iterator[dict[str, Any]] | BadLine]:
    """The records of each batch of standard input as it arrives, and each line that cannot be scored."""
    session, settings, policy = options.session, options.settings, options.policy
    watch, said = DriftWatch(policy.novelties) if policy else None, set[str]()
    promise = PromiseWatch(policy) if policy else None
    headings: dict[str, str] = {}  # by the name in `keep`. The first lines settle each, so that all have the same keys.
    for rows in session.prepared.stream(options.reading):
        if isinstance(rows, BadLine):
            yield rows
            continue
        if policy:
            try:
                check_rows(policy, rows, session.predictor(settings, policy).methods(rows))
            except XnlpError as error:  # these lines lack a key that the policy reads, and later ones may have it
                yield from (BadLine(row, str(error)) for row in rows.numbers.tolist())
                continue
        predictions = session.predict(split := session.prepared.embed(rows), settings, policy)
        if predictions.source.is_yours:  # from here on, a line without an answer has a wrong one
            settings = replace(settings, view=YOURS)
        notes, kept = list(predictions.notes), {}
        for name in keep:
            column = find_column(rows, name)
            if column is None and name not in headings:  # a later line may have it, so the stream goes on
                notes.append(f"{no_such_column(name, rows, flag='--keep')}; it is empty until a line has it")
            heading = headings.setdefault(name, column.heading if column else name)
            kept[heading] = column.cells if column else ["null"] * len(rows)
        say(text for text in notes if text not in said)
        said.update(notes)
        yield records_of(options, rows, predictions, kept)
        if watch and promise:
            watch.add(predictions.novelty, predictions.answers.labels.codes + 1)
            promise.add(split, predictions)
    if watch and promise:
        say([*promise.refutations(), *promise.resemblance.other_model(), *promise.resemblance.without_promise()])
        watch.finish()
