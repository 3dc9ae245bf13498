"""The recipe that made a run, for other files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from xnlp_tui.models.options import Options
from xnlp_tui.runs.run import Run
from xnlp_tui.training.recipe import Recipe


def recipe_again(run: Run, replaced: Mapping[str, Path], more: Sequence[Path] = ()) -> Recipe:
    """With the same settings, and the same rows set aside as dev. `more` are files to add, unless it has them."""
    manifest = run.manifest
    files = {role: Path(given.path) for role, given in manifest.inputs.items()} | dict(replaced)
    trained = [view.options for view in manifest.views if view.options]
    settings = {name: value for each in trained for name, value in asdict(each).items() if value is not None}
    if len({each.epochs for each in trained} - {None}) > 1:  # each model had its own default
        del settings["epochs"]
    if "word_vectors" in files:
        settings["word_vectors"] = str(files["word_vectors"])
    dev_from = run.path.absolute() if "dev" in run.splits and "dev" not in files else None
    settings["metric"] = manifest.metric
    options, models = Options(**settings), tuple(each.model for each in trained)
    added = tuple(dict.fromkeys([*(files[role] for role in manifest.first_rows), *map(Path.absolute, more)]))
    splits = files["train"], files.get("dev"), files.get("test")
    return Recipe(*splits, manifest.reading, models, options, dev_from, added=added)
