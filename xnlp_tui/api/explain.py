"""`xnlp explain`."""

from typing import Unpack

from xnlp_tui.api.options import ExplainingFlags, ask
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.data.in_memory import Data
from xnlp_tui.explanation.evidence import Explanation
from xnlp_tui.explanation.lookup import explain_query, explain_row, explain_text
from xnlp_tui.runs.run import Run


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
