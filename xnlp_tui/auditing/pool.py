"""The rows of several splits end to end, so that an audit sees across them."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.auditing.findings import Related
from xnlp_tui.core.rows import joined_labels
from xnlp_tui.core.spool import TextSpool, end_to_end
from xnlp_tui.runs.run import Run
from xnlp_tui.runs.split import Split


class Pool:
    def __init__(self, run: Run, queries: Split | None) -> None:
        self.splits = [*map(run.split, run.splits), *([queries] if queries else [])]
        roles = [
            "train" if split.name == "dev" and "dev" not in run.manifest.inputs else split.name for split in self.splits
        ]
        sizes = [len(split.rows) for split in self.splits]
        self.roles = list(dict.fromkeys(roles))  # one for each file
        self.files = np.repeat([self.roles.index(role) for role in roles], sizes)
        self.numbers = np.concatenate([split.rows.numbers for split in self.splits])
        self.labels = joined_labels([split.rows.labels for split in self.splits])
        self._starts = list(accumulate(sizes, initial=0))

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, place: int) -> Related:
        part = bisect_right(self._starts, place) - 1
        texts = self.splits[part].rows.texts
        text = None if texts is None else texts[place - self._starts[part]]
        return Related(self.roles[self.files[place]], int(self.numbers[place]), self.labels.name(place), text)

    def texts(self) -> Sequence[str] | None:
        spool = TextSpool()
        for split in self.splits:
            if split.rows.texts is None:
                return None
            spool.add(split.rows.texts)
        return spool.whole()

    def vectors(self, view: str) -> Float32:
        return end_to_end([split.views[view].vectors for split in self.splits])
