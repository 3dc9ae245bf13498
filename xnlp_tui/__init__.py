"""Which predictions of a text classifier to trust, and why.

The names here are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from xnlp_tui.version import VERSION

if TYPE_CHECKING:
    from xnlp_tui.analysis.findings import Finding
    from xnlp_tui.analysis.policy import Policy
    from xnlp_tui.analysis.reference import Reference, Scores
    from xnlp_tui.analysis.results import Evaluation
    from xnlp_tui.errors import XnlpError
    from xnlp_tui.runs.api import (
        apply_decisions,
        audit,
        calibrate,
        evaluate,
        explain,
        import_vectors,
        score_rows,
        train,
    )
    from xnlp_tui.runs.explanation import Explanation
    from xnlp_tui.runs.run import Run, open_run
    from xnlp_tui.search.pairwise import pairwise_distances

__version__ = VERSION

__all__ = [
    "Evaluation",
    "Explanation",
    "Finding",
    "Policy",
    "Reference",
    "Run",
    "Scores",
    "XnlpError",
    "apply_decisions",
    "audit",
    "calibrate",
    "evaluate",
    "explain",
    "import_vectors",
    "open_run",
    "pairwise_distances",
    "score_rows",
    "train",
]

# Each name loads on first use, so that `xnlp --help` need not wait for Numba.
_MODULES = {
    "Evaluation": "analysis.results",
    "Explanation": "runs.explanation",
    "Finding": "analysis.findings",
    "Policy": "analysis.policy",
    "Reference": "analysis.reference",
    "Run": "runs.run",
    "Scores": "analysis.reference",
    "XnlpError": "errors",
    "open_run": "runs.run",
    "pairwise_distances": "search.pairwise",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'runs.api')}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
