"""What a run file says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from xnlp_tui.core.events import Epoch
from xnlp_tui.core.rows import Reading
from xnlp_tui.evaluation.figures import Fit
from xnlp_tui.models.options import MODELS, Options

SPLITS = ("train", "dev", "test")
IMPORTED = "vectors"  # the view of an imported run
YOURS = "yours"  # the user's own predictions, judged in the first view's space


@dataclass(frozen=True)
class Input:
    path: str
    sha256: str


@dataclass(frozen=True)
class View:
    name: str
    dimensions: int
    options: Options | None  # None for imported vectors
    curve: list[Epoch]
    own_classes: list[str] | None = None  # of a classifier that came ready trained, and whose predictions are scored

    @property
    def is_supervised(self) -> bool:
        """Whether its vectors were shaped by labels, as far as is known."""
        return self.name in MODELS or self.own_classes is not None


@dataclass(frozen=True)
class Manifest:
    id: str  # a hash of the references and the weights
    created: str
    metric: str
    views: list[View]
    inputs: dict[str, Input]  # by split, and the word vectors
    reading: Reading
    versions: dict[str, str]
    notices: list[str]  # from reading and checking the inputs


def unfitted(views: Sequence[View], with_yours: bool) -> Fit:
    """The default view's trust. Novelty is judged where labels have not pulled every text towards a class."""
    is_own = with_yours or views[0].own_classes
    chosen = f"{YOURS if with_yours else views[0].name}/{'classifier' if is_own else 'vote'}-trust"
    return Fit(chosen, min(views, key=lambda view: view.is_supervised).name)
