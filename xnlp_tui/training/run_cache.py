"""Finds the run for a recipe or a path, building it only if it must."""

from contextlib import suppress
from pathlib import Path

from xnlp_store.reader import is_hdf5
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import notice
from xnlp_tui.core.files import check_input, check_output
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.reader import STANDARD_INPUT, holds_vectors
from xnlp_tui.runs.run import Run
from xnlp_tui.search.hardware import LOCAL, Hardware
from xnlp_tui.training.recipe import Recipe


def make_run(recipe: Recipe, output: Path | None = None, force: bool = False, hardware: Hardware = LOCAL) -> Run:
    recipe.check(output, force)
    hardware.check()
    path = output or recipe.cached_path()
    if output is None and not force:
        with suppress(XnlpError):  # it is not there yet, or damaged
            run = Run(path)
            for text in run.manifest.notices:
                notice(text)
            return run
    check_output(path, force=True, inputs=[])
    from xnlp_tui.training.build import build  # loads the kernels

    build(recipe, path, hardware)
    return Run(path)


def find_run(path: Path, reading: Reading, force: bool = False, hardware: Hardware = LOCAL) -> Run:
    """A run file, or the cached run of a labelled file: texts get the default model, and vectors are imported."""
    if path == STANDARD_INPUT:
        raise XnlpError("only queries can come from standard input; give the run or the training file by its name")
    check_input(path)
    if path.suffix.lower() in (".h5", ".hdf5") or (path.is_file() and is_hdf5(path)):
        return Run(path)
    models = () if holds_vectors(path, reading) else ("ngram",)
    run = make_run(Recipe(path, reading=reading, models=models), force=force, hardware=hardware)
    notice(f"the run for {path} is {run.path}")
    return run
