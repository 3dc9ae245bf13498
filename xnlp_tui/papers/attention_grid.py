"""Kitada and Iyatomi: an attention BiLSTM on four tasks, under each adversary, with epsilon chosen on dev."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sklearn.metrics import f1_score

from xnlp_tui.core.events import Epoch
from xnlp_tui.models.agreement import Agreement, Attentive, measure_agreement
from xnlp_tui.models.options import ADVERSARIES, Options
from xnlp_tui.models.protocol import Examples
from xnlp_tui.papers.attention_tasks import CORPORA, POSITIVE, load_task
from xnlp_tui.papers.grid import Grid, Setup

SWEPT_TASKS, LARGE_TASKS = ("SST", "20News"), ("IMDB", "AG News")
PAPERS_ADVERSARIES = ("none", "word-advt", "word-iadvt", "attention-advt", "attention-iadvt")
SHOWN_TEXT = "the plot is thin , but the acting is wonderful and the last scene will stay with you for days"

_SECONDS = {"SST": 35, "20News": 35, "AG News": 80, "IMDB": 700}


class F1(NamedTuple):
    positive: float
    macro: float


@dataclass(frozen=True)
class Trained:
    cell: "AttentionCell"
    rows: list[int]  # train, dev, test
    curve: list[Epoch]
    dev: F1
    test: F1
    agreement: Agreement
    attention: list[float]  # on SHOWN_TEXT
    importance: list[float]


@dataclass(frozen=True)
class AttentionCell:
    task: str
    adversary: str
    epsilon: float | None
    seed: int

    @property
    def name(self) -> str:
        return f"{self.task.replace(' ', '')}-{self.adversary}-{self.epsilon or 0:g}-seed{self.seed}".lower()

    @property
    def cost(self) -> int:
        return _SECONDS[self.task] * (2 if self.adversary.startswith("word") else 1)

    def run(self, setup: Setup, checkpoint: Path) -> Trained:
        from xnlp_tui.models.neural.model import fit  # only the workers load torch

        task = load_task(self.task, setup.data, setup.quick)
        vectors, epochs = str(setup.word_vectors) if setup.word_vectors else None, 2 if setup.quick else None
        asked = Options("lstm", "cos", self.seed, None, self.adversary, self.epsilon, vectors, epochs)
        model, curve = fit(asked.for_models(["lstm"])[0], task.train, task.dev, checkpoint, setup.device)
        assert isinstance(model, Attentive)
        (shown,) = model.weigh([SHOWN_TEXT])
        return Trained(
            self,
            [len(examples.texts) for examples in task],
            curve,
            _f1(model, task.dev),
            _f1(model, task.test),
            measure_agreement(model, task.test.texts, model.weigh(task.test.texts)),
            shown.attention.tolist(),
            shown.importance.tolist(),
        )


class AttentionResults(NamedTuple):
    sweep: list[Trained]
    final: list[Trained]


def run_attention_grid(setup: Setup, folder: Path) -> AttentionResults:
    grid = Grid(setup, folder, CORPORA)
    cells = [
        AttentionCell(task, adversary, epsilon, 0)
        for task in SWEPT_TASKS
        for adversary in ADVERSARIES
        for epsilon in _epsilons(adversary, setup.quick)
    ]
    sweep = grid.results("Sweeping epsilon", cells, Trained)
    cells = [
        AttentionCell(task, adversary, best_on_dev(sweep, task, adversary).cell.epsilon, seed)
        for task in SWEPT_TASKS
        for seed in range(1 if setup.quick else 5)
        for adversary in ADVERSARIES
    ]
    cells += [
        AttentionCell(task, adversary, best_on_dev(sweep, "SST", adversary).cell.epsilon, 0)
        for task in LARGE_TASKS
        for adversary in PAPERS_ADVERSARIES
    ]
    return AttentionResults(sweep, grid.results("Training at the chosen epsilon", cells, Trained))


def swept(sweep: list[Trained], task: str, adversary: str) -> list[Trained]:
    return [result for result in sweep if (result.cell.task, result.cell.adversary) == (task, adversary)]


def best_on_dev(sweep: list[Trained], task: str, adversary: str) -> Trained:
    """A tie goes to the smaller epsilon."""
    return max(swept(sweep, task, adversary), key=lambda result: result.dev.macro)


def _epsilons(adversary: str, quick: bool) -> list[float | None]:
    if adversary == "none":
        return [None]
    # Attention iAdvT multiplies epsilon by about sqrt(T), so its range starts lower.
    lower = [0.01, 0.03] if adversary == "attention-iadvt" else []
    return [0.3, 10.0] if quick else [*lower, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0]


def _f1(model: Attentive, examples: Examples) -> F1:
    predicted = model.probabilities(examples.texts).argmax(axis=1)
    each = f1_score(examples.labels.codes, predicted, labels=[0, 1], average=None, zero_division=0)
    return F1(float(each[POSITIVE]), float(each.mean()))
