"""The runs at hand, and what each holds."""

from dataclasses import dataclass
from pathlib import Path

from xnlp_store.atomic import sweep
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import notice
from xnlp_tui.core.home import home
from xnlp_tui.evaluation.class_map import Norms, norms
from xnlp_tui.runs.manifest import Input, View
from xnlp_tui.runs.run import Run, is_run_file


@dataclass(frozen=True)
class Headline:
    view: str
    split: str
    accuracy: float | None
    e_aurc: float | None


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


def summarise(run: Run) -> Summary:
    manifest, splits = run.manifest, [run.split(name) for name in run.splits]
    stored = (run.stored_results(split, view) for split in reversed(splits) for view in run.views_of(split))
    evaluations = (results.evaluation for results in stored if results)
    return Summary(
        path=str(run.path),
        id=run.id,
        created=manifest.created,
        bytes=run.size,
        metric=manifest.metric,
        classes=run.classes,
        splits={split.name: len(split.rows) for split in splits},
        views=manifest.views,
        figures=[Headline(each.view, each.split, each.accuracy, each.e_aurc) for each in evaluations],
        inputs=manifest.inputs,
        versions=manifest.versions,
    )


@dataclass(frozen=True)
class StoredVectors:
    view: str
    split: str
    shape: tuple[int, ...]
    norms: Norms


def stored_vectors(run: Run) -> list[StoredVectors]:
    arrays = ((view, split, run.split(split).views[view].vectors) for view in run.views for split in run.splits)
    return [StoredVectors(view, split, vectors.shape, norms(vectors)) for view, split, vectors in arrays]


def run_files(folder: Path) -> list[Path]:
    """Those in this folder and in the home."""
    sweep(home("runs"))
    paths = {path.resolve(): path for place in (folder, home("runs")) for path in sorted(place.glob("*.h5"))}
    return list(filter(is_run_file, paths.values()))


def summarise_all(paths: list[Path]) -> list[Summary]:
    """Newest first. A file that cannot be opened gets a notice instead."""
    summaries = []
    for path in paths:
        try:
            summaries.append(summarise(Run(path)))
        except (XnlpError, OSError) as error:
            notice(str(error))
    return sorted(summaries, key=lambda summary: summary.created, reverse=True)
