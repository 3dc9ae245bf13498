"""The second paper's table, figures and claims, with ours beside the published values."""

from collections.abc import Callable
from pathlib import Path

from xnlp_tui.models.options import ADVERSARIES
from xnlp_tui.papers.attention_grid import PAPERS_ADVERSARIES, SWEPT_TASKS, Trained, run_attention_grid, swept
from xnlp_tui.papers.attention_pictures import draw_example, draw_sweep
from xnlp_tui.papers.grid import Setup
from xnlp_tui.papers.report import DASH, Claim, Report, ReportTable, conditions, mean, spread

DIMENSIONS = 300

Seeds = dict[tuple[str, str], list[Trained]]  # by task and adversary

# Its Table 1, as F1 and Pearson's r, in the order of PAPERS_ADVERSARIES.
_TABLE = {
    "SST": [(79.77, 0.852), (79.60, 0.647), (79.57, 0.643), (79.53, 0.852), (82.20, 0.876)],
    "IMDB": [(87.85, 0.788), (89.65, 0.838), (89.67, 0.839), (89.86, 0.819), (90.21, 0.861)],
    "20News": [(94.44, 0.891), (95.56, 0.892), (95.54, 0.893), (95.63, 0.868), (95.87, 0.897)],
    "AG News": [(95.52, 0.822), (95.87, 0.813), (95.84, 0.809), (95.06, 0.835), (95.77, 0.891)],
}
_PAPER = {(task, name): pair for task in _TABLE for name, pair in zip(PAPERS_ADVERSARIES, _TABLE[task], strict=True)}
_PROPOSED = "attention-iadvt"
_STRONG, _STEADY, _SHARP = 0.7, 2, 3  # our readings of the paper's words: a correlation, and points of F1


def reproduce(setup: Setup, folder: Path) -> Report:
    sweep, final = run_attention_grid(setup, folder)
    seeds = {(task, name): runs for task in _TABLE for name in ADVERSARIES if (runs := swept(final, task, name))}
    sizes = "; ".join(f"{task} {' / '.join(f'{count:,}' for count in seeds[task, 'none'][0].rows)}" for task in _TABLE)
    return Report(
        "Adversarial training of attention (Kitada and Iyatomi)",
        f"{conditions(setup, DIMENSIONS)} A figure without ± is from one seed. Train / dev / test rows: {sizes}.",
        [
            _prediction_table(seeds),
            _agreement_table(seeds),
            _sweep_table(sweep, "macro-F1 on dev", lambda run: spread([run.dev.macro], 1, 100)),
            _sweep_table(sweep, "Pearson on test", lambda run: spread([run.agreement.pearson], 2)),
        ],
        [draw_example(seeds["SST", "none"][0], folder), draw_sweep(sweep, folder)],
        _claims(seeds, swept(sweep, "SST", _PROPOSED)),
    )


def _published(key: tuple[str, str], which: int, places: int) -> str:
    return f"{_PAPER[key][which]:.{places}f}" if key in _PAPER else DASH


def _prediction_table(seeds: Seeds) -> ReportTable:
    rows = [
        [
            *key,
            f"{runs[0].cell.epsilon:g}" if runs[0].cell.epsilon else DASH,
            spread([run.test.positive for run in runs], 1, 100),
            _published(key, 0, 1),
            spread([run.test.macro for run in runs], 1, 100),
        ]
        for key, runs in seeds.items()
    ]
    return ReportTable(
        "Table 1: F1 on test", ["Task", "Adversary", "Epsilon", "F1", "Paper", "Macro-F1"], rows, names=2
    )


def _agreement_table(seeds: Seeds) -> ReportTable:
    rows = []
    for key, runs in seeds.items():
        measured = [run.agreement for run in runs]
        falls = zip(
            *((each.deletion.attention, each.deletion.importance, each.deletion.random) for each in measured),
            strict=True,
        )
        rows.append([*key, spread([each.pearson for each in measured], 2), _published(key, 1, 2)])
        rows[-1] += [
            spread([each.kendall for each in measured], 2),
            spread([each.pearson_total for each in measured], 2),
        ]
        rows[-1].append(" / ".join(f"{mean(fall):.2f}" for fall in falls))
    headings = ["Task", "Adversary", "Pearson", "Paper", "Kendall", "Pearson, attention free", "Deletion"]
    title = "Table 1: attention against gradient importance (deletion by attention / importance / random)"
    return ReportTable(title, headings, rows, names=2)


def _sweep_table(sweep: list[Trained], measure: str, figure: Callable[[Trained], str]) -> ReportTable:
    epsilons = sorted({run.cell.epsilon or 0 for run in sweep})
    rows = []
    for task in SWEPT_TASKS:
        for name in ADVERSARIES:
            scores = {run.cell.epsilon or 0: figure(run) for run in swept(sweep, task, name)}
            rows.append([task, name, *(scores.get(epsilon, "") for epsilon in epsilons)])
    headings = ["Task", "Adversary", *(f"{epsilon:g}" for epsilon in epsilons)]
    return ReportTable(f"The sweep: {measure} by epsilon, one seed", headings, rows, names=2)


def _claims(seeds: Seeds, sweep: list[Trained]) -> list[Claim]:
    def leads(text: str, figure: Callable[[Trained], float | None]) -> Claim:
        best = {task: max(PAPERS_ADVERSARIES, key=lambda name: mean(map(figure, seeds[task, name]))) for task in _TABLE}
        return Claim(
            text, set(best.values()) == {_PROPOSED}, "highest: " + ", ".join(f"{task} {best[task]}" for task in best)
        )

    baseline = {task: mean(run.agreement.pearson for run in seeds[task, "none"]) for task in _TABLE}
    scores = [100 * run.dev.macro for run in sweep]
    small = scores[: (len(scores) + 1) // 2]
    return [
        leads("Attention iAdvT has the highest F1 of the five methods", lambda run: run.test.positive),
        leads("Attention iAdvT has the highest correlation of the five", lambda run: run.agreement.pearson),
        Claim(
            f"Even the baseline's attention correlates strongly with the gradient (we ask {_STRONG} on each task)",
            min(baseline.values()) >= _STRONG,
            ", ".join(f"{task} {value:.2f}" for task, value in baseline.items()),
        ),
        Claim(
            f"Attention iAdvT's F1 on SST hardly depends on epsilon (we ask {_STEADY} points over the lower half)",
            max(small) - min(small) <= _STEADY,
            f"{min(small):.1f} to {max(small):.1f} on dev",
        ),
        Claim(
            f"Past some epsilon, it drops by about 6 points (we ask {_SHARP})",
            max(scores) - scores[-1] >= _SHARP,
            f"{max(scores):.1f} at best, and {scores[-1]:.1f} at epsilon {sweep[-1].cell.epsilon:g}",
        ),
    ]
