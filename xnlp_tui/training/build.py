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
from xnlp_tui.core.classes import check_classes
from xnlp_tui.core.documents import packed
from xnlp_tui.core.errors import counted, listing
from xnlp_tui.core.events import notice, progress, recording_notices
from xnlp_tui.core.rows import Rows
from xnlp_tui.core.splits import DEV_SHARE, same_texts, stratified_share
from xnlp_tui.core.version import VERSION
from xnlp_tui.data.reader import read_rows
from xnlp_tui.evaluation.scoring import RunScorer
from xnlp_tui.models.options import Options
from xnlp_tui.models.protocol import Examples, Weights
from xnlp_tui.models.registry import fit_model
from xnlp_tui.prediction.embedding import embedded, imported, texts_of
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.manifest import IMPORTED, SPLITS, YOURS, Manifest, View, unfitted
from xnlp_tui.runs.run import KIND, Run, results_name
from xnlp_tui.runs.split import Embedded, Split
from xnlp_tui.search.hardware import Hardware
from xnlp_tui.training.recipe import Recipe

_LIBRARIES = ("numpy", "numba", "scikit-learn", "torch", "h5py")


class _Built(NamedTuple):
    view: View
    weights: Weights
    splits: dict[str, Embedded]


def build(recipe: Recipe, path: Path, hardware: Hardware) -> None:
    inputs = recipe.inputs
    with recording_notices() as notices:
        rows = _read_splits(recipe)
    built = [_train(recipe, options, rows, hardware.device) for options in recipe.views] or [_import(rows)]
    names = [each.view.name for each in built]
    splits = {name: Split(name, rows[name], {each.view.name: each.splits[name] for each in built}) for name in rows}
    tree = {
        "splits": {name: split.tree(names) for name, split in splits.items()},
        "models": {str(place): each.weights for place, each in enumerate(built)},
        **_default_results(splits, [each.view for each in built], recipe.options.metric, hardware),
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
    for text in (text for rows in (train, *splits.values()) for text in rows.notes):
        notice(text)
    for rows in (train, *splits.values()) if recipe.models else ():
        texts_of(rows)
    if recipe.models and recipe.dev is None:
        aside = stratified_share(train.labels.codes, DEV_SHARE, recipe.options.seed)
        if recipe.dev_from is not None:
            earlier = Run(recipe.dev_from).split("dev").rows
            aside = same_texts(texts_of(train), train.labels.codes, texts_of(earlier))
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
    model, references, curve, own_classes = fit_model(options, examples, checks, recipe.checkpoint(options), device)
    splits = {
        name: Embedded(references.vectors, references.logits) if name == "train" else embedded(rows[name], model)
        for name in rows
    }
    name = f"./{options.model}" if options.model in (YOURS, IMPORTED) else options.model  # a folder may be called so
    return _Built(View(name, references.vectors.shape[1], options, curve, own_classes), model.weights(), splits)


def _default_results(splits: dict[str, Split], views: list[View], metric: str, hardware: Hardware) -> Tree:
    """The results of dev and test, and what dev fits with and without the user's own predictions."""
    scorer, names = RunScorer(splits["train"], views, metric, hardware), [view.name for view in views]
    results, fits = {}, {}
    for name in (name for name in SPLITS[1:] if name in splits):
        searched, with_yours = scorer.search(splits[name], Search(), "dev" in splits), splits[name].has_all_predictions
        if name == "dev":
            fits = {yours: scorer.fit(searched, yours) for yours in {False, with_yours}}
        fit = fits.get(with_yours) or fits.get(False) or unfitted(views, with_yours)
        results[name] = {results_name(view, names): each.tree() for view, each in scorer.results(searched, fit).items()}
    return {"results": results, "fits": {YOURS if yours else "views": packed(fits[yours]) for yours in sorted(fits)}}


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
