"""What a run file says about itself."""

from dataclasses import dataclass, field

from xnlp_tui.core.events import Epoch
from xnlp_tui.core.rows import Reading
from xnlp_tui.models.options import Options
from xnlp_tui.models.registry import kind_of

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
    supervised: bool | None = None  # as its model said; format 1 did not keep that

    @property
    def is_supervised(self) -> bool:
        """Whether labels shaped its vectors."""
        if self.supervised is not None:
            return self.supervised
        return self.own_classes is not None or (self.options is not None and kind_of(self.options.model).is_supervised)


@dataclass(frozen=True)
class Manifest:
    id: str  # a hash of the references and the weights
    created: str
    metric: str
    views: list[View]
    inputs: dict[str, Input]  # by split, the added files, and the word vectors
    reading: Reading
    versions: dict[str, str]
    notices: list[str]  # the notes from reading the inputs and fitting the views
    # An added file's rows are numbered on from the training file's. By role, the number that its row 0 has.
    first_rows: dict[str, int] = field(default_factory=dict)


def added_role(place: int) -> str:
    """What a file of `--add` is called among the inputs, in findings and in decisions."""
    return f"added-{place + 1}" if place else "added"
