"""The second paper's figures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from xnlp_tui.core.tokens import tokens_of
from xnlp_tui.models.options import DEFAULT_EPSILONS
from xnlp_tui.papers.attention_grid import SHOWN_TEXT, SWEPT_TASKS, Trained, swept
from xnlp_tui.papers.report import Picture, drawing


def draw_example(baseline: Trained, folder: Path) -> Picture:
    caption = "Figure 1: gradient importance, with each token's rank, over the attention of SST's baseline."
    picture = Picture("attention-example.png", caption)
    with drawing(folder / picture.file, 10, 3.2) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[5, 1])
        ranks = np.argsort(np.argsort(np.negative(baseline.importance))) + 1
        top.bar_label(top.bar(range(len(ranks)), baseline.importance), ranks)
        top.set(ylabel="importance")
        _heat_map(bottom, {"attention": baseline})
    return picture


def draw_sweep(sweep: list[Trained], folder: Path) -> Picture:
    caption = "Figure 2: the sweep on dev, and Attention iAdvT's attention on SST at its best and its worst epsilon."
    picture = Picture("attention-sweep.png", caption)
    with drawing(folder / picture.file, 10, 5.5) as figure:
        upper, lower = figure.subfigures(2, height_ratios=[3, 1], squeeze=False).flat
        for task, axes in zip(SWEPT_TASKS, upper.subplots(1, len(SWEPT_TASKS)), strict=True):
            baseline = 100 * swept(sweep, task, "none")[0].dev.macro
            axes.axhline(baseline, color="grey", linestyle=":", label="none")
            for name, marker in zip(DEFAULT_EPSILONS, "sDov^x", strict=True):
                runs = swept(sweep, task, name)
                axes.semilogx(
                    [run.cell.epsilon for run in runs], [100 * run.dev.macro for run in runs], marker=marker, label=name
                )
            axes.set(title=task, xlabel="epsilon", ylabel="macro-F1", ylim=(baseline - 12, min(100, baseline + 6)))
        upper.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
        worst, *_, best = sorted(swept(sweep, "SST", "attention-iadvt"), key=lambda run: run.dev.macro)
        _heat_map(
            lower.subplots(),
            {f"{name}, ε = {run.cell.epsilon:g}": run for name, run in (("best", best), ("worst", worst))},
        )
    return picture


def _heat_map(axes: Axes, runs: dict[str, Trained]) -> None:
    tokens = tokens_of(SHOWN_TEXT)
    axes.imshow([run.attention for run in runs.values()], cmap="Reds", aspect="auto", vmin=0)
    axes.set_xticks(range(len(tokens)), tokens, rotation=40, ha="right")
    axes.set_yticks(range(len(runs)), list(runs))
