"""What a user asks a policy to promise."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

from xnlp_tui.core.errors import XnlpError

USUAL_MAX_ERROR, USUAL_DELTA = 0.02, 0.1
_LEAST_SHARE = 1e-9


@dataclass(frozen=True)
class Goal:
    max_error: float | None = None
    coverage: float | None = None
    by: str | None = None
    delta: float = USUAL_DELTA

    def __post_init__(self) -> None:
        if self.max_error is None and self.coverage is None:
            raise XnlpError("say what to promise: --max-error, --coverage or both")
        for flag, value in ("--max-error", self.max_error), ("--coverage", self.coverage), ("--delta", self.delta):
            if value is not None and not (isinstance(value, Real) and _LEAST_SHARE <= value < 1):
                raise XnlpError(f"{flag} must be a share between 0 and 1, such as 0.02 for 2%, not {value!r}")
        if not isinstance(self.by, str | None):
            raise XnlpError(f"--by takes `predicted` or the heading of one column, not {self.by!r}")


def parse_share(text: str) -> float:
    with suppress(ValueError):
        if _LEAST_SHARE <= (value := float(text.strip().replace(",", ".").replace(" %", "%").replace("%", "e-2"))) < 1:
            return value
    raise XnlpError("give a share between 0 and 1, such as 0.02 or 2%")
