"""`xnlp pick`."""

from typing import Any, Unpack

from xnlp_tui.api.options import OpeningFlags, say, score_options
from xnlp_tui.data.in_memory import Data
from xnlp_tui.runs.run import Run


def pick(
    run: Run | Data, pool: Data, n: int, *, for_: str = "training", seed: int = 0, **flags: Unpack[OpeningFlags]
) -> list[dict[str, Any]]:
    """The rows of `xnlp pick`. With each `label` filled in, they suit `train(add=)` or `monitor(labelled=)`."""
    from xnlp_tui.monitoring import picking  # loads the kernels

    picking.check_request(n, for_, seed)
    asked = score_options(run, pool, **flags)
    asked.check_flags(asked.rows)
    picks = picking.pick(asked.session, asked.settings, asked.rows, n, for_, seed)
    say(picks.notes)
    return picks.records
