import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xnlp_tui.cli import flags
from xnlp_tui.cli.terminal import console, show, show_json, show_records
from xnlp_tui.render.spreadsheet import write_csv

if TYPE_CHECKING:
    from xnlp_tui.api.options import Asked
    from xnlp_tui.evaluation.results import Results


@click.command()
@click.option("--rows", is_flag=True, help="Print every row, instead of the report.")
@click.option("--policy", type=flags.FILE, metavar="FILE", help="From `calibrate`: gives each row a verdict.")
@flags.output_format("json", "jsonl", "csv")
@flags.scoring
def score(run: Path, queries: Path | None, rows: bool, form: str, **options: Any) -> None:
    """Say which predictions to trust.

    RUN is a run file, or a file of labelled texts or vectors to make one from. QUERIES need no labels, and `-` is JSON
    Lines on standard input. Without them, the run's test split is scored, else dev, else its references leave-one-out.
    With `--rows --format jsonl` or `csv`, each line of standard input is answered as it arrives.
    """
    from xnlp_tui.api.options import ask

    flags.refuse_split_of(queries, options)
    asked = ask(run, queries, **options)
    if rows:
        _print_rows(asked, form)
    else:
        print_report(asked.results(), form)


def print_report(results: "Results", form: str) -> None:
    from xnlp_tui.render.evaluation import report

    if form == "table":
        show(report(results, console().width))
    elif form == "csv":
        write_csv(sys.stdout, map(asdict, results.evaluation.classes))
    else:
        figures = {key: value for key, value in vars(results.evaluation).items() if key != "charts"}
        if policy := results.policy:
            rule = {key: getattr(policy, key) for key in ("method", "threshold", "max_error", "delta")}
            figures["policy"] = {**rule, **asdict(results.outcome()), "drift": results.has_drifted}
        show_json(figures, form)


def _print_rows(asked: "Asked", form: str) -> None:
    from xnlp_tui.render.predictions import prediction_columns
    from xnlp_tui.render.sheet import Printed

    def records() -> Iterator[dict[str, Any]]:
        for batch in asked.batches():
            yield from batch.records()
            sys.stdout.flush()

    if form == "table":
        results = asked.results()
        show(Printed(prediction_columns(results), range(results.evaluation.queries)))
    elif form == "csv":
        write_csv(sys.stdout, map(_flat, records()))
    else:
        show_records(records(), form)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Neighbours and the rival by their rows alone."""
    neighbours = " ".join(str(neighbour["row"]) for neighbour in record["neighbours"])
    return record | {"neighbours": neighbours, "rival": record["rival"] and record["rival"]["row"]}
