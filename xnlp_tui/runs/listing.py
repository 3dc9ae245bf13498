"""The runs at hand, and what each holds."""

from dataclasses import dataclass
from pathlib import Path

from xnlp_store.atomic import sweep
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import notice
from xnlp_tui.core.home import home
from xnlp_tui.runs.manifest import Input, View
from xnlp_tui.runs.run import BEST_RESULTS, Run, is_run_file, results_name


@dataclass(frozen=True)
class Headline:
    view: str
    split: str
    accuracy: float | None
    e_aurc: float | None
    method: str | None = None  # format 1 did not name it


@dataclass(frozen=True)
class Summary:
    path: str
    id: str
    created: str
    bytes: int
    metric: str
    classes: list[str]
    splits: dict[str, int]  # rows
    views: list[View]
    figures: list[Headline]  # the default view of the default split comes first
    inputs: dict[str, Input]
    versions: dict[str, str]
    best: Headline | None  # the best method on the default split


def summarise(run: Run) -> Summary:
    manifest, splits = run.manifest, [run.split(name) for name in run.splits]
    names = [(split.name, results_name(view, run.views)) for split in reversed(splits) for view in run.views_of(split)]
    figures = (run.document(Headline, "results", *each, "evaluation") for each in names)
    return Summary(
        path=str(run.path),
        id=run.id,
        created=manifest.created,
        bytes=run.size,
        metric=manifest.metric,
        classes=run.classes,
        splits={split.name: len(split.rows) for split in splits},
        views=manifest.views,
        figures=list(filter(None, figures)),
        inputs=manifest.inputs,
        versions=manifest.versions,
        best=run.document(Headline, "results", run.splits[-1], BEST_RESULTS, "evaluation"),
    )


def run_files(folder: Path) -> list[Path]:
    """Those in this folder and in the home."""
    sweep(home("runs"))
    paths = {path.resolve(): path for place in (folder, home("runs")) for path in sorted(place.glob("*.h5"))}
    return list(filter(is_run_file, paths.values()))


def open_all(paths: list[Path]) -> tuple[list[Run], list[str]]:
    """Those that can be opened, and what is wrong with the others."""
    runs, faults = [], []
    for path in paths:
        try:
            runs.append(Run(path))
        except (XnlpError, OSError) as error:
            faults.append(str(error))
    return runs, faults


def summarise_all(paths: list[Path]) -> list[Summary]:
    """Newest first. A file that cannot be read gets a notice instead."""
    runs, faults = open_all(paths)
    summaries = []
    for run in runs:
        try:
            summaries.append(summarise(run))
        except XnlpError as error:
            faults.append(str(error))
    for text in faults:
        notice(text)
    return sorted(summaries, key=lambda summary: summary.created, reverse=True)
