"""The verbs, as Python functions. Arguments mean what the flags of the same names do.

Wherever rows are read, they may be a path, a data frame, a mapping of columns, or a sequence of texts or vectors.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from xnlp_tui.analysis.findings import Finding
from xnlp_tui.analysis.policy import Policy
from xnlp_tui.analysis.results import Evaluation
from xnlp_tui.data.in_memory import Data, as_file
from xnlp_tui.data.rows import Reading
from xnlp_tui.errors import XnlpError
from xnlp_tui.events import notice
from xnlp_tui.files import File, optional_path
from xnlp_tui.models.options import Options
from xnlp_tui.runs import calibration
from xnlp_tui.runs.asking import ExplainingFlags, OpeningFlags, ReadingFlags, ScoringFlags, SearchFlags, ask
from xnlp_tui.runs.decisions import read_decisions, write_copy
from xnlp_tui.runs.documents import write_document
from xnlp_tui.runs.explaining import explain_query, explain_row, explain_text
from xnlp_tui.runs.explanation import Explanation
from xnlp_tui.runs.making import find_run, make_run
from xnlp_tui.runs.recipe import Recipe, check_output
from xnlp_tui.runs.run import Run, is_run_file
from xnlp_tui.search.hardware import Hardware


def train(
    train: Data,
    test: Data | None = None,
    *,
    dev: Data | None = None,
    dev_from: File | None = None,
    output: File | None = None,
    model: str | Sequence[str] = "ngram",
    metric: str = "cos",
    loss: str | None = None,
    adversary: str | None = None,
    epsilon: float | None = None,
    word_vectors: File | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    scheduler: str | None = None,
    force: bool = False,
    **reading: Unpack[ReadingFlags],
) -> Run:
    """Train one model or several on labelled texts."""
    recipe = Recipe.of_flags(
        as_file(train),
        _optional_file(test),
        _optional_file(dev),
        model,
        dev_from=dev_from,
        metric=metric,
        loss=loss,
        adversary=adversary,
        epsilon=epsilon,
        word_vectors=word_vectors,
        epochs=epochs,
        seed=seed,
        **reading,
    )
    return make_run(recipe, optional_path(output), force, Hardware(device, scheduler))


def import_vectors(
    train: Data,
    test: Data | None = None,
    *,
    dev: Data | None = None,
    output: File | None = None,
    metric: str = "cos",
    device: str = "cpu",
    scheduler: str | None = None,
    force: bool = False,
    **reading: Unpack[ReadingFlags],
) -> Run:
    """Make a run from your own vectors."""
    files = as_file(train), _optional_file(dev), _optional_file(test)
    recipe = Recipe(*files, Reading(**reading), (), Options(metric=metric))
    return make_run(recipe, optional_path(output), force, Hardware(device, scheduler))


def evaluate(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Evaluation:
    """The figures of `xnlp score`."""
    return ask(run, queries, **flags).results().evaluation


def score_rows(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Iterator[dict[str, Any]]:
    """The rows of `xnlp score --rows --format jsonl`."""
    return ask(run, queries, **flags).results().records()


def explain(
    run: Run | Data,
    queries: Data | None = None,
    *,
    row: int | None = None,
    text: str | None = None,
    **flags: Unpack[ExplainingFlags],
) -> Explanation:
    """Why a row, or a new text, gets its prediction."""
    if (row is None) == (text is None) or (text is not None and queries is not None):
        raise XnlpError("give either a row or a text to explain")
    asked = ask(run, queries, **flags)
    if row is None:
        return explain_text(asked.session, text or "", asked.search)
    if asked.queries is not None:
        return explain_query(asked.session, asked.queries, asked.reading, row, asked.search)
    return explain_row(asked.session, asked.session.run.split(asked.split), row, asked.search)


def calibrate(
    run: Run | Data,
    labelled: Data | None = None,
    *,
    max_error: float,
    delta: float = calibration.USUAL_DELTA,
    method: str | None = None,
    output: File | None = None,
    force: bool = False,
    **flags: Unpack[SearchFlags],
) -> Policy:
    """Certify a threshold. The policy is written only if there is an `output`."""
    return certified(run, labelled, max_error, delta, method, output, force, **flags)[1]


def certified(
    run: Run | Data,
    labelled: Data | None,
    max_error: float,
    delta: float,
    method: str | None,
    output: File | None,
    force: bool,
    **flags: Unpack[SearchFlags],
) -> tuple[Run, Policy]:
    calibration.check_goal(max_error, delta)
    if output is not None:
        check_output(Path(output), force, _paths(run, labelled))
    asked = ask(run, labelled, **flags)
    split = calibration.calibration_rows(asked.session, asked.queries, asked.reading)
    policy = calibration.calibrate(asked.session, split, asked.search, method, max_error, delta)
    if output is not None:
        write_document(Path(output), policy)
    return asked.session.run, policy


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
    check_output(Path(output), force, _paths(run, decisions))
    opened = run if isinstance(run, Run) else find_run(Path(run), Reading(**reading))
    if not (original or isinstance(run, Run) or split != "train" or is_run_file(Path(run))):
        original = run
    made = read_decisions(Path(decisions), opened)
    notice(write_copy(opened, made, split, Path(output), force, optional_path(original)))
    for other in (role for role in opened.splits if role != split and made.changes(role)):
        notice(f"the {other} file has changes too; write them with --split {other}")


def _optional_file(data: Data | None) -> Path | None:
    return None if data is None else as_file(data)


def _paths(*given: object) -> list[Path]:
    paths = (each.path if isinstance(each, Run) else Path(each) for each in given if isinstance(each, Run | str | Path))
    return [path for path in paths if path.exists()]
