"""Builds a run file: reads the splits, fits each view, searches dev and test, and writes it all at once."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xnlp_store.format import Strings, Tree
from xnlp_store.writer import write
from xnlp_tui.analysis.classes import check_classes
from xnlp_tui.analysis.results import DEFAULT_K
from xnlp_tui.data.reader import read_rows
from xnlp_tui.data.rows import Rows
from xnlp_tui.data.splits import DEV_SHARE, stratified_share
from xnlp_tui.errors import counted, listing
from xnlp_tui.events import notice, progress, recording_notices
from xnlp_tui.models.catalogue import fit_model
from xnlp_tui.models.options import Options
from xnlp_tui.models.protocol import Examples, Weights
from xnlp_tui.runs.documents import packed
from xnlp_tui.runs.embedding import embedded, imported, texts_of
from xnlp_tui.runs.manifest import IMPORTED, YOURS, Manifest, View
from xnlp_tui.runs.recipe import Recipe
from xnlp_tui.runs.run import KIND, results_name
from xnlp_tui.runs.scoring import SplitScorer
from xnlp_tui.runs.split import Embedded, Split
from xnlp_tui.version import VERSION

_LIBRARIES = ("numpy", "numba", "scikit-learn", "torch", "h5py")


class _Built(NamedTuple):
    view: View
    weights: Weights
    splits: dict[str, Embedded]


def build(recipe: Recipe, path: Path, device: str) -> None:
    inputs = recipe.inputs
    with recording_notices() as notices:
        rows = _read_splits(recipe)
    built = [_train(recipe, options, rows, device) for options in recipe.views] or [_import(rows)]
    names = [each.view.name for each in built]
    splits = {name: Split(name, rows[name], {each.view.name: each.splits[name] for each in built}) for name in rows}
    tree = {
        "splits": {name: split.tree(names) for name, split in splits.items()},
        "models": {str(place): each.weights for place, each in enumerate(built)},
        "results": _default_results(splits, names, recipe.options.metric),
    }
    with progress("Writing the run"):
        manifest = Manifest(
            id=_identity(splits["train"], tree["models"]),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            metric=recipe.options.metric,
            views=[each.view for each in built],
            inputs=inputs,
            reading=recipe.reading,
            versions={"xnlp": VERSION, **{library: version(library) for library in _LIBRARIES}},
            notices=notices,
        )
        write(path, KIND, {"manifest": packed(manifest), **tree})
    for options in recipe.views:
        recipe.checkpoint(options).unlink(missing_ok=True)


def _read_splits(recipe: Recipe) -> dict[str, Rows]:
    train = read_rows(recipe.train, recipe.reading)
    if len(unlabelled := train.numbers[~train.labels.present]) and train.labels.names:
        count = counted(len(unlabelled), "row")
        notice(f"{train.source}: left out {count} without a label: {listing(unlabelled.tolist())}")
        train = train.take(np.flatnonzero(train.labels.present))
    check_classes(train.labels, train.source)
    files = {"dev": recipe.dev, "test": recipe.test}
    splits = {name: read_rows(path, recipe.reading, set(train.labels.names)) for name, path in files.items() if path}
    for rows in (train, *splits.values()) if recipe.models else ():
        texts_of(rows)
    if recipe.models and recipe.dev is None:
        aside = stratified_share(train.labels.codes, DEV_SHARE, recipe.options.seed)
        if aside.any():
            train, splits["dev"] = train.take(np.flatnonzero(~aside)), train.take(np.flatnonzero(aside))
    return {"train": train, **splits}


def _import(rows: dict[str, Rows]) -> _Built:
    source = rows["train"].source
    width = imported(rows["train"], source, None).vectors.shape[1]
    return _Built(View(IMPORTED, width, None, []), {}, {name: imported(rows[name], source, width) for name in rows})


def _train(recipe: Recipe, options: Options, rows: dict[str, Rows], device: str) -> _Built:
    train = rows["train"]
    dev = rows["dev"].take(np.flatnonzero(rows["dev"].labels.present)) if "dev" in rows else train.take(np.arange(0))
    examples, checks = (Examples(texts_of(some), some.labels.among(train.labels.names)) for some in (train, dev))
    model, references, curve = fit_model(options, examples, checks, recipe.checkpoint(options), device)
    splits = {name: Embedded(*references) if name == "train" else embedded(rows[name], model) for name in rows}
    return _Built(View(options.model, references.vectors.shape[1], options, curve), model.weights(), splits)


def _default_results(splits: dict[str, Split], views: list[str], metric: str) -> Tree:
    results: dict[str, dict[str, Tree]] = {name: {} for name in splits if name != "train"}
    for space in views if results else ():
        scorer = SplitScorer(splits["train"], space, metric)
        for name in results:
            split = splits[name]
            is_complete = split.rows.predicted.present.all() or not split.rows.predicted.names
            for view in [space, YOURS] if space == views[0] and split.has_predictions and is_complete else [space]:
                results[name][results_name(view, views)] = scorer.results(split, view, DEFAULT_K).tree()
    return results


def _identity(references: Split, models: Tree) -> str:
    def contents(tree: Tree) -> Iterator[memoryview]:
        for part in tree.values():
            if isinstance(part, Mapping):
                yield from contents(part)
            else:
                yield np.ascontiguousarray(part if isinstance(part, np.ndarray) else Strings.of(part).utf8).data

    checksum, vectors = hashlib.sha256(), {name: view.vectors for name, view in references.views.items()}
    labels = vars(references.rows.labels)
    for block in contents({"rows": references.rows.numbers, "labels": labels, "vectors": vectors, "models": models}):
        checksum.update(block)
    return checksum.hexdigest()[:16]
