import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xnlp_tui.cli import flags
from xnlp_tui.cli.terminal import console, show, show_json, show_records
from xnlp_tui.render.spreadsheet import write_csv

if TYPE_CHECKING:
    from xnlp_tui.runs.results import Results


@click.command()
@click.option("--rows", is_flag=True, help="Print every row, instead of the report.")
@flags.output_format("json", "jsonl", "csv")
@flags.scoring
def score(run: Path, queries: Path | None, rows: bool, form: str, **options: Any) -> None:
    """Say which predictions to trust.

    RUN is a run file, or a file of labelled texts or vectors to make one from. QUERIES need no labels, and `-` is JSON
    Lines on standard input. Without them, the run's test split is scored, else dev, else its references leave-one-out.
    """
    from xnlp_tui.runs.api import results_for

    flags.refuse_split_of(queries, options)
    (print_rows if rows else print_report)(results_for(run, queries, **options), form)


def print_report(results: "Results", form: str) -> None:
    from xnlp_tui.render.evaluation import report

    if form == "table":
        show(report(results, console().width))
    elif form == "csv":
        write_csv(sys.stdout, map(asdict, results.evaluation.classes))
    else:
        figures = {key: value for key, value in vars(results.evaluation).items() if key != "charts"}
        show_json(figures, form)


def print_rows(results: "Results", form: str) -> None:
    from xnlp_tui.render.predictions import prediction_columns
    from xnlp_tui.render.sheet import Printed

    if form == "table":
        show(Printed(prediction_columns(results), range(results.evaluation.queries)))
    elif form == "csv":
        write_csv(sys.stdout, map(_flat, results.records()))
    else:
        show_records(results.records(), form)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Neighbours and the rival by their rows alone."""
    neighbours = " ".join(str(neighbour["row"]) for neighbour in record["neighbours"])
    return record | {"neighbours": neighbours, "rival": record["rival"] and record["rival"]["row"]}
