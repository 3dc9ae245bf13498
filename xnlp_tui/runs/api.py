"""The verbs, as Python functions. Arguments mean what the flags of the same names do."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from xnlp_tui.analysis.results import DEFAULT_K, Evaluation
from xnlp_tui.data.reader import STANDARD_INPUT
from xnlp_tui.data.rows import Reading
from xnlp_tui.errors import XnlpError
from xnlp_tui.files import File, check_file, optional_path
from xnlp_tui.models.options import Options
from xnlp_tui.runs.explanation import Explanation
from xnlp_tui.runs.making import find_run, make_run
from xnlp_tui.runs.recipe import Recipe
from xnlp_tui.runs.results import Results
from xnlp_tui.runs.run import Run
from xnlp_tui.runs.session import Search, Session


class ReadingFlags(TypedDict, total=False):
    text_column: str | None
    label_column: str | None
    predicted_column: str | None
    encoding: str | None


class ScoringFlags(ReadingFlags, total=False):
    view: str | None
    split: str | None
    metric: str | None
    k: int
    device: str
    force: bool


def train(
    train: File,
    test: File | None = None,
    *,
    dev: File | None = None,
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
    force: bool = False,
    **reading: Unpack[ReadingFlags],
) -> Run:
    """Train one model or several on a file of labelled texts."""
    settings = {
        "loss": loss,
        "adversary": adversary,
        "epsilon": epsilon,
        "word_vectors": word_vectors,
        "epochs": epochs,
    }
    recipe = Recipe.of_flags(train, test, dev, model, metric=metric, seed=seed, **settings, **reading)
    return make_run(recipe, optional_path(output), force, device)


def import_vectors(
    train: File,
    test: File | None = None,
    *,
    dev: File | None = None,
    output: File | None = None,
    metric: str = "cos",
    force: bool = False,
    **reading: Unpack[ReadingFlags],
) -> Run:
    """Make a run from files of your own vectors."""
    recipe = Recipe(
        Path(train), optional_path(dev), optional_path(test), Reading(**reading), (), Options(metric=metric)
    )
    return make_run(recipe, optional_path(output), force)


def evaluate(run: Run | File, queries: File | None = None, **flags: Unpack[ScoringFlags]) -> Evaluation:
    """The figures of `xnlp score`."""
    return results_for(run, queries, **flags).evaluation


def score_rows(run: Run | File, queries: File | None = None, **flags: Unpack[ScoringFlags]) -> Iterator[dict[str, Any]]:
    """The rows of `xnlp score --rows --format jsonl`."""
    return results_for(run, queries, **flags).records()


def explain(
    run: Run | File,
    queries: File | None = None,
    *,
    row: int | None = None,
    text: str | None = None,
    **flags: Unpack[ScoringFlags],
) -> Explanation:
    """Why a row, or a new text, gets its prediction."""
    if (row is None) == (text is None) or (text is not None and queries is not None):
        raise XnlpError("give either a row or a text to explain")
    session, search, reading, split = _open(run, queries, **flags)
    if row is None:
        return session.explain_text(text or "", search)
    if queries is not None:
        return session.explain_query(Path(queries), reading, row, search)
    return session.explain_row(session.run.split(split), row, search)


def results_for(run: Run | File, queries: File | None, **flags: Unpack[ScoringFlags]) -> Results:
    session, search, reading, split = _open(run, queries, **flags)
    rows = session.run.split(split) if queries is None else session.queries(Path(queries), reading, search)
    return session.results(rows, search)


def _open(
    run: Run | File,
    queries: File | None,
    *,
    view: str | None = None,
    split: str | None = None,
    metric: str | None = None,
    k: int = DEFAULT_K,
    device: str = "cpu",
    force: bool = False,
    **flags: Unpack[ReadingFlags],
) -> tuple[Session, Search, Reading, str | None]:
    if queries is not None and split is not None:
        raise XnlpError("give either a file of queries or a split, not both")
    search, reading = Search(view, metric, k), Reading(**flags)
    if queries is not None and Path(queries) != STANDARD_INPUT:
        check_file(Path(queries))  # before a training that takes minutes
    opened = run if isinstance(run, Run) else find_run(Path(run), reading, force)
    return Session(opened, device), search, reading, split
