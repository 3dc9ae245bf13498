"""The settings of a search."""

from dataclasses import dataclass

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.limits import check_k
from xnlp_tui.evaluation.figures import DEFAULT_K


@dataclass(frozen=True)
class Search:
    """None stands for the run's default."""

    view: str | None = None
    metric: str | None = None
    k: int = DEFAULT_K
    hubness: str | None = None

    def __post_init__(self) -> None:
        check_k(self.k)
        if self.hubness not in (None, "csls"):
            raise XnlpError(f"there is no hub reduction {self.hubness!r}; choose 'csls'")
