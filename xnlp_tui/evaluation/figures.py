"""What scoring gives. Importing this loads nothing heavy, so stored results open at once.

A figure that is undefined is None.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xnlp_kernels.arrays import Float64, Int64
from xnlp_tui.core.frames import frame

DEFAULT_K = 10
FUSION = "fusion"


class Scored(NamedTuple):
    """A value, or a list from near to far, for each query. References are given by position, and -1 is none."""

    predicted: Int64  # a class's code; codes past the references' own are classes without a reference
    trust: Float64
    neighbours: Int64
    distances: Float64
    allies: Int64  # the nearest reference of the predicted class
    ally_distances: Float64
    rivals: Int64  # the nearest of any other
    rival_distances: Float64


class Confident(NamedTuple):
    predicted: Int64
    confidence: Float64


class Judged(NamedTuple):
    methods: dict[str, Confident]
    novelty: Float64


@dataclass(frozen=True)
class Standard:
    mean: float = 0.0
    spread: float = 1.0


@dataclass(frozen=True)
class Fit:
    """What dev rows fit and choose. Without them there is no fusion, and novelty is a plain distance."""

    chosen: str
    novelty_view: str
    inverse_temperatures: dict[str, float] = field(default_factory=dict)  # by view
    weights: dict[str, float] = field(default_factory=dict)  # of the fusion, by signal
    distance: Standard = Standard()  # to the nearest reference
    logit: Standard = Standard()  # the fusion's highest


@dataclass(frozen=True)
class ClassFigures:
    """Precision, mean trust and hubness (S_N1) are over the queries that were predicted as this class."""

    label: str
    references: int
    support: int
    predicted: int
    precision: float | None
    recall: float | None
    mean_trust: float | None
    hubness: float | None
    chance_hubness: float | None
    top_hub_share: float | None


@dataclass(frozen=True)
class Correlations:
    """Pearson's r, across classes, of S_N1 with mean trust and with precision."""

    trust: float | None
    precision: float | None


@dataclass(frozen=True)
class Method:
    """A prediction with a confidence."""

    name: str
    accuracy: float | None
    aurc: float | None
    e_aurc: float | None
    chosen: bool
    aurc_interval: tuple[float, float] | None = None  # 95%, by the bootstrap


@dataclass(frozen=True)
class BeforeReduction:
    """The figures without `--hubness`."""

    accuracy: float | None
    e_aurc: float | None
    hubness: float | None


@dataclass(frozen=True)
class Deletion:
    """The mean fall in the predicted class's probability when a fifth of the tokens go, by how they are picked."""

    attention: float
    importance: float
    random: float


@dataclass(frozen=True)
class Agreement:
    """Mean correlations, within a text, of attention with gradient importance."""

    texts: int
    undefined: int
    pearson: float | None
    kendall: float | None
    pearson_total: float | None  # with attention not held constant
    deletion: Deletion


class CurvePoint(NamedTuple):
    coverage: float
    risk: float
    best_risk: float
    threshold: float


class Confusion(NamedTuple):
    label: str
    predicted: str
    queries: int


@dataclass(frozen=True)
class Charts:
    """What the screens draw, small enough to store."""

    risk_coverage: list[CurvePoint]
    trust_of_right: list[int]  # counts in equal bins from 0 to 1; unlabelled queries count as right
    trust_of_wrong: list[int]
    confusions: list[Confusion]  # the commonest


@dataclass(frozen=True)
class Evaluation:
    view: str
    split: str
    metric: str
    k: int
    references: int
    queries: int
    labelled: int  # the queries on which accuracy and the areas are measured
    accuracy: float | None
    aurc: float | None
    e_aurc: float | None
    mean_trust: float
    hubness: float | None
    chance_hubness: float
    top_hub_share: float  # of the queries, those that have the commonest neighbour among theirs
    unknown_labels: list[str]
    classes: list[ClassFigures]
    correlations: Correlations
    methods: list[Method]
    charts: Charts
    agreement: Agreement | None = None
    before_reduction: BeforeReduction | None = None

    def to_frame(self, library: str = "pandas") -> Any:
        """The table of classes, as a data frame of pandas or polars."""
        return frame({key: [vars(each)[key] for each in self.classes] for key in vars(self.classes[0])}, library)

    def worst_classes(self) -> list[ClassFigures]:
        """By the lower of precision and recall, or by mean trust where there are no labels."""

        def worst(figures: ClassFigures) -> float:
            values = (figures.precision, figures.recall) if self.labelled else (figures.mean_trust,)
            return min((value for value in values if value is not None), default=2)

        return sorted(self.classes, key=worst)
