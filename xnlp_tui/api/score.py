"""`xnlp score`."""

from collections.abc import Iterator
from typing import Any, Unpack

from xnlp_tui.api.options import ScoringFlags, ask
from xnlp_tui.data.in_memory import Data
from xnlp_tui.evaluation.figures import Evaluation
from xnlp_tui.runs.run import Run


def evaluate(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Evaluation:
    """The figures of `xnlp score`."""
    return ask(run, queries, **flags).results().evaluation


def score_rows(run: Run | Data, queries: Data | None = None, **flags: Unpack[ScoringFlags]) -> Iterator[dict[str, Any]]:
    """The rows of `xnlp score --rows --format jsonl`."""
    return ask(run, queries, **flags).results().records()
