import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from xnlp_tui.auditing.findings import Finding
from xnlp_tui.cli import flags
from xnlp_tui.cli.terminal import show, show_records, suggest
from xnlp_tui.render.spreadsheet import write_csv
from xnlp_tui.runs.manifest import SPLITS


@click.command()
@click.argument("run", type=flags.FILE)
@click.argument("queries", type=flags.FILE, required=False)
@click.option("--apply", "decisions", type=flags.FILE, metavar="DECISIONS", help="Write a corrected copy instead.")
@click.option(
    "-o", "--output", type=flags.FILE, metavar="FILE", help="The corrected copy, in the format of its suffix."
)
@click.option("--split", type=flags.choice(*SPLITS), help="The file to correct, or to list.  [default: train; all]")
@click.option("--force", is_flag=True, help="Replace FILE if it exists, or make a labelled file's run anew.")
@flags.output_format("json", "jsonl", "csv")
@flags.reading
@flags.hardware
def audit(
    run: Path,
    queries: Path | None,
    decisions: Path | None,
    output: Path | None,
    split: str | None,
    form: str,
    **options: Any,
) -> None:
    """Find what to fix in the data.

    It ranks doubtful labels, conflicts, leaks, duplicates, harmful hubs and outliers in the run's files and in QUERIES.
    The table shows the worst of each; the other formats list all. DECISIONS come from the app's Review tab. With them,
    QUERIES is the file to correct, if it has moved.
    """
    from xnlp_tui.api.audit import apply_decisions
    from xnlp_tui.api.options import ask
    from xnlp_tui.render.audit import report

    if (decisions is None) != (output is None):
        raise click.UsageError("Give --apply and -o together.")
    if decisions and output:
        del options["device"], options["scheduler"]
        apply_decisions(run, decisions, output, split=split or "train", original=queries, **options)
        return
    asked = ask(run, queries, **options)
    found = asked.audit().within(split) if split else asked.audit()
    if form == "table":
        show(report(found))
        suggest("\nTo review them, press 9 in", "tui", asked.session.run.path)
    elif form == "csv":
        write_csv(sys.stdout, map(_flat, found))
    else:
        show_records(found, form)


def _flat(finding: Finding) -> dict[str, Any]:
    return asdict(finding) | {"related": " ".join(f"{each.split}:{each.row}" for each in finding.related)}
