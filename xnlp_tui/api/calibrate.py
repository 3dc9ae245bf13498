"""`xnlp calibrate`."""

from pathlib import Path
from typing import Unpack

from xnlp_tui.api.options import SearchFlags, ask, given_paths, say
from xnlp_tui.calibration import certification as calibration
from xnlp_tui.core.documents import write_document
from xnlp_tui.core.files import File, check_output
from xnlp_tui.data.in_memory import Data
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.runs.run import Run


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
        check_output(Path(output), force, given_paths(run, labelled))
    asked = ask(run, labelled, method=method, **flags)
    split = calibration.calibration_rows(asked.session, asked.queries, asked.reading)
    asked.check_flags(split.rows)
    policy, notes = calibration.calibrate(asked.session, split, asked.settings, max_error, delta)
    say(notes)
    if output is not None:
        write_document(Path(output), policy, overwrite=force)
    return asked.session.run, policy
