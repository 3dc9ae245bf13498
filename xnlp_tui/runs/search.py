"""The settings of a search."""

from dataclasses import dataclass

from xnlp_tui.analysis.results import DEFAULT_K
from xnlp_tui.errors import XnlpError
from xnlp_tui.limits import check_k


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
