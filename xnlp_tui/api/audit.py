"""`xnlp audit`."""

from pathlib import Path
from typing import Unpack

from xnlp_tui.api.options import OpeningFlags, ReadingFlags, ask, given_paths
from xnlp_tui.auditing.decisions import read_decisions, write_copy
from xnlp_tui.auditing.findings import Finding
from xnlp_tui.core.events import notice
from xnlp_tui.core.files import File, check_output, optional_path
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.in_memory import Data
from xnlp_tui.runs.run import Run, is_run_file
from xnlp_tui.training.run_cache import find_run


def audit(run: Run | Data, queries: Data | None = None, **flags: Unpack[OpeningFlags]) -> list[Finding]:
    """The findings of `xnlp audit`, by kind, and the worst of each kind first."""
    return list(ask(run, queries, **flags).audit())


def apply_decisions(
    run: Run | File,
    decisions: File,
    output: File,
    *,
    split: str = "train",
    original: File | None = None,
    force: bool = False,
    **reading: Unpack[ReadingFlags],
) -> None:
    """Write a corrected copy of one of the run's files. `original` is where that file is, if it has moved."""
    check_output(Path(output), force, given_paths(run, decisions))
    opened = run if isinstance(run, Run) else find_run(Path(run), Reading(**reading))
    if not (original or isinstance(run, Run) or split != "train" or is_run_file(Path(run))):
        original = run
    made = read_decisions(Path(decisions), opened)
    notice(write_copy(opened, made, split, Path(output), force, optional_path(original)))
    for other in (role for role in opened.splits if role != split and made.changes(role)):
        notice(f"the {other} file has changes too; write them with --split {other}")
