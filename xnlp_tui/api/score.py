"""`xnlp score`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

from xnlp_tui.api.options import ScoreOptions, ScoringFlags, ask, say
from xnlp_tui.core.rows import Rows
from xnlp_tui.data.in_memory import Data
from xnlp_tui.data.stdin import BadLine
from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.evaluation.records import records
from xnlp_tui.evaluation.results import Results
from xnlp_tui.monitoring.drift import DriftWatch
from xnlp_tui.prediction.predictions import Predictions
from xnlp_tui.runs.manifest import YOURS
from xnlp_tui.runs.run import Run


def evaluate(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Evaluation:
    """The figures of `xnlp score`."""
    options = ask(run, queries, **flags)
    return figures_of(options, results_of(options), flags.get("method"))


def score_rows(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Iterator[dict[str, Any]]:
    """The rows of `xnlp score --rows --format jsonl`."""
    options = ask(run, queries, **flags)
    results = results_of(options)
    return records_of(options, results.split.rows, results.predictions)


def results_of(options: ScoreOptions) -> Results:
    results = options.session.results(options.split, options.settings, options.policy)
    say(results.notes)
    if options.policy is None:
        return results
    watch = DriftWatch(options.policy.novelties)
    watch.add(results.predictions.novelty, results.predicted.codes + 1)
    watch.finish()
    return replace(results, has_drifted=watch.has_drifted)


def figures_of(options: ScoreOptions, results: Results, method: str | None) -> Evaluation:
    """Without a `method`, those of the view's plain method, even where a policy has another."""
    if options.policy is None or method is not None:
        return results.evaluation
    return options.session.results(results.split, replace(options.settings, method=None), options.policy).evaluation


def records_of(options: ScoreOptions, rows: Rows, predictions: Predictions) -> Iterator[dict[str, Any]]:
    return records(rows, predictions, with_confidence=options.settings.method is not None or options.run.is_multi_label)


def answer_stream(options: ScoreOptions) -> Iterator[Iterator[dict[str, Any]] | BadLine]:
    """The records of each batch of standard input as it arrives, and each line that cannot be scored."""
    session, settings, policy = options.session, options.settings, options.policy
    watch, said = DriftWatch(policy.novelties) if policy else None, set[str]()
    for rows in session.prepared.stream(options.reading):
        if isinstance(rows, BadLine):
            yield rows
            continue
        predictions = session.predict(session.prepared.embed(rows), settings, policy)
        if predictions.source.is_yours:  # from here on, a line without an answer has a wrong one
            settings = replace(settings, view=YOURS)
        say(text for text in predictions.notes if text not in said)
        said.update(predictions.notes)
        yield records_of(options, rows, predictions)
        if watch:
            watch.add(predictions.novelty, predictions.answers.labels.codes + 1)
    if watch:
        watch.finish()
