"""Runs a grid's cells, one to a core, and keeps each result in a file so that a restart skips it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

import joblib
import msgspec

from xnlp_store.atomic import write_text
from xnlp_tui.core.events import listening, notice, progress
from xnlp_tui.core.files import check_file, file_hash
from xnlp_tui.core.version import code_hash
from xnlp_tui.corpora.layout import existing_split_files
from xnlp_tui.search.threads import thread_count

_MOST_WORKERS = 12  # each holds a corpus and a network: about 1.5 GB

Result = TypeVar("Result")
Measured = TypeVar("Measured", covariant=True)


@dataclass(frozen=True)
class Setup:
    data: Path
    word_vectors: Path | None
    quick: bool
    device: str


class Cell(Protocol[Measured]):
    @property
    def name(self) -> str: ...

    @property
    def cost(self) -> int:
        """Roughly its seconds, for the time left and to start long cells first."""

    def run(self, setup: Setup, checkpoint: Path) -> Measured: ...


class Grid:
    def __init__(self, setup: Setup, folder: Path, corpora: Sequence[tuple[str, str]]) -> None:
        """Cells are kept apart by a hash of their inputs, so that other data or code never meets stale results."""
        files = existing_split_files(setup.data, corpora)
        if setup.word_vectors:
            check_file(setup.word_vectors)
            files.append(setup.word_vectors)
        else:
            notice("training starts from random word vectors; `xnlp fetch glove` gets the paper's")
        inputs = hashlib.sha256(json.dumps([code_hash(), setup.quick, *map(file_hash, files)]).encode()).hexdigest()
        # Workers outlive a grid, and keep the working folder that they started in.
        word_vectors = setup.word_vectors and setup.word_vectors.absolute()
        self.setup = replace(setup, data=setup.data.absolute(), word_vectors=word_vectors)
        self._folder = folder.absolute() / f"cells-{inputs[:12]}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def results(self, task: str, cells: Sequence[Cell[Result]], kind: type[Result]) -> list[Result]:
        waiting = sorted((cell for cell in cells if not self._is_done(cell, kind)), key=lambda cell: -cell.cost)
        if 0 < len(waiting) < len(cells):
            notice(f"{task}: {len(cells) - len(waiting)} of {len(cells)} trainings are already done")
        if waiting:
            self._run_all(task, waiting)
        return [self._result(cell, kind) for cell in cells]

    def _result(self, cell: Cell[Result], kind: type[Result]) -> Result:
        return msgspec.json.decode(self._file(cell).read_bytes(), type=kind)

    def _is_done(self, cell: Cell[Result], kind: type[Result]) -> bool:
        try:
            self._result(cell, kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return False
        return True

    def _file(self, cell: Cell[object]) -> Path:
        return self._folder / f"{cell.name}.json"

    def _run_all(self, task: str, cells: Sequence[Cell[object]]) -> None:
        # A core for each cell is faster than all the cores on one cell after another.
        workers = min(thread_count(), _MOST_WORKERS) if self.setup.device == "cpu" else 1
        with (
            joblib.parallel_config("loky", inner_max_num_threads=1),
            progress(task, sum(cell.cost for cell in cells)) as advance,
        ):
            parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
            for cost in parallel(joblib.delayed(_run)(cell, self.setup, self._file(cell)) for cell in cells):
                advance(cost)


def _run(cell: Cell[object], setup: Setup, file: Path) -> int:
    checkpoint = file.with_suffix(".checkpoint")
    with listening(lambda _: None):
        write_text(file, msgspec.json.encode(cell.run(setup, checkpoint)).decode())
    checkpoint.unlink(missing_ok=True)
    return cell.cost
