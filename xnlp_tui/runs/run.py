"""An open run file."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from xnlp_store.format import StoreError
from xnlp_store.reader import Address, read
from xnlp_tui.core.documents import unpacked
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.files import check_file
from xnlp_tui.evaluation.figures import Fit
from xnlp_tui.evaluation.results import Results
from xnlp_tui.runs.manifest import SPLITS, YOURS, Manifest
from xnlp_tui.runs.split import Split

KIND = "xnlp-run"


class Run:
    """Its public attributes are `path`, `id`, `classes`, `views` and `splits`."""

    def __init__(self, path: Path) -> None:
        check_file(path)
        self.path = path
        with self._reading():
            self._stored = read(path, KIND)
            self.manifest = unpacked(self._stored.tree["manifest"], Manifest)
            self.id = self.manifest.id
            self.views = [view.name for view in self.manifest.views]
            trees = self._stored.tree["splits"]
            self.splits = [name for name in SPLITS if name in trees]
            self._splits = {
                name: Split.of_tree(name, trees[name], self.views, f"{self.checksum} {name}") for name in self.splits
            }
            self.references = self._splits["train"]
        self.classes = list(self.references.rows.labels.names)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {len(self.classes)} classes, views {self.views}, splits {self.splits}>"

    @property
    def checksum(self) -> str:
        return self._stored.checksum

    @property
    def size(self) -> int:
        return len(self._stored.contents)

    def split(self, name: str | None = None) -> Split:
        """By default the test split, else dev, else the references."""
        if name is not None and name not in self.splits:
            raise XnlpError(f"{self.path} has no {name} split, only {listing(self.splits)}")
        return self._splits[name or self.splits[-1]]

    def views_of(self, split: Split) -> list[str]:
        """The default comes first."""
        return [YOURS, *self.views] if split.has_predictions else self.views

    def view_named(self, name: str) -> str:
        """A pretrained view also answers to the last part of its name."""
        matches = [name] if name in (YOURS, *self.views) else [view for view in self.views if Path(view).name == name]
        if len(matches) != 1:
            raise XnlpError(f"{self.path} has no view {name!r}, only {listing(self.views)}")
        return matches[0]

    def space_of(self, view: str) -> str:
        """The view whose vectors are searched for this one."""
        return self.views[0] if view == YOURS else view

    def address_of(self, view: str) -> Address:
        keys = "splits", "train", "views", str(self.views.index(view)), "vectors"
        return Address(self.path.resolve(), KIND, self.checksum, keys)

    def stored_fit(self, with_yours: bool) -> Fit:
        with self._reading():
            return unpacked(self._stored.tree["fits"][YOURS if with_yours else "views"], Fit)

    def weights(self, view: str) -> dict[str, Any]:
        with self._reading():
            return dict(self._stored.tree["models"][str(self.views.index(view))])

    def stored_results(self, split: Split, view: str) -> Results | None:
        """Those at the run's own metric and the default k, which it holds for dev and test."""
        if split is not self._splits.get(split.name):
            return None
        tree = self._stored.tree.get("results", {}).get(split.name, {}).get(results_name(view, self.views))
        with self._reading():
            return tree and Results.of_tree(tree, self.references.rows, split, self.space_of(view))

    def verify(self) -> None:
        with self._reading():
            self._stored.verify()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            way_out = "upgrade xnlp" if "newer" in str(error) else "copy it again, or make the run anew"
            raise XnlpError(f"{self.path} {error}; {way_out}") from None
        except (LookupError, TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
            raise XnlpError(f"{self.path} is damaged ({error}); copy it again, or make the run anew") from None


def results_name(view: str, views: list[str]) -> str:
    return view if view == YOURS else str(views.index(view))


def is_run_file(path: Path) -> bool:
    """By its first bytes alone: it may still be damaged."""
    try:
        with path.open("rb") as file:
            return file.read(len(KIND)) == KIND.encode()
    except OSError:
        return False


def open_run(path: str | PathLike[str]) -> Run:
    """Opening reads almost nothing, and the run stays whole even if its file is then replaced."""
    return Run(Path(path))
