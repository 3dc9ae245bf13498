"""What a run file says about itself."""

from dataclasses import dataclass

from xnlp_tui.data.rows import Reading
from xnlp_tui.events import Epoch
from xnlp_tui.models.options import Options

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
