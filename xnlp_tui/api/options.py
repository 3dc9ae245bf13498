"""A run together with the flags that say how to score it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict, Unpack

from xnlp_tui.calibration.certification import fit_of, read_policy, search_of
from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.events import notice
from xnlp_tui.core.files import File, check_input
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.in_memory import Data, as_file
from xnlp_tui.data.reader import STANDARD_INPUT, read_batches
from xnlp_tui.evaluation.figures import DEFAULT_K
from xnlp_tui.evaluation.results import Results
from xnlp_tui.evaluation.session import Session
from xnlp_tui.monitoring.drift import DriftWatch
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.prediction.settings import Search
from xnlp_tui.runs.run import Run
from xnlp_tui.search.hardware import Hardware
from xnlp_tui.training.run_cache import find_run


class ReadingFlags(TypedDict, total=False):
    text_column: str | None
    label_column: str | None
    predicted_column: str | None
    encoding: str | None
    id_column: str | None
    confidence_column: str | None
    label_separator: str | None


class OpeningFlags(ReadingFlags, total=False):
    device: str
    scheduler: str | None


class SearchFlags(OpeningFlags, total=False):
    metric: str | None
    k: int | None


class ExplainingFlags(SearchFlags, total=False):
    view: str | None
    split: str | None
    hubness: str | None
    force: bool


class ScoringFlags(ExplainingFlags, total=False):
    policy: Policy | File | None


@dataclass(frozen=True)
class Asked:
    session: Session
    queries: Path | None
    split: str | None
    reading: Reading
    search: Search
    policy: Policy | None

    def results(self) -> Results:
        session, policy = self.session, self.policy
        split = session.run.split(self.split) if self.queries is None else session.queries(self.queries, self.reading)
        if policy is None:
            return session.results(split, self.search)
        results, watch = session.results(split, self.search, fit_of(policy, split)), DriftWatch(policy.novelties)
        watch.add(results.novelty, results.chosen.predicted)
        watch.finish()
        return replace(results, policy=policy, has_drifted=watch.has_drifted)

    def batches(self) -> Iterator[Results]:
        """Standard input is scored as it arrives, and anything else as one batch."""
        if self.queries != STANDARD_INPUT:
            yield self.results()
            return
        session, search, policy = self.session, self.search, self.policy
        watch, scorer = DriftWatch(policy.novelties) if policy else None, session.scorer(search)
        for rows in read_batches(STANDARD_INPUT, self.reading, set(session.run.classes), is_live=True):
            split = session.encoded(rows)
            fit, view = fit_of(policy, split) if policy else session.fit(split, search), session.view_of(split, search)
            results = scorer.results(scorer.search(split, search, is_fused=bool(fit.weights)), fit, view)[view]
            for text in results.notices:
                notice(text)
            yield replace(results, policy=policy)
            if watch:
                watch.add(results.novelty, results.chosen.predicted)
        if watch:
            watch.finish()


def ask(
    run: Run | Data,
    queries: Data | None,
    *,
    view: str | None = None,
    split: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    hubness: str | None = None,
    policy: Policy | File | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    force: bool = False,
    **flags: Unpack[ReadingFlags],
) -> Asked:
    """Whatever can be refused is refused before a training that takes minutes."""
    if queries is not None and split is not None:
        raise XnlpError("give either a file of queries or a split, not both")
    search, reading = Search(view, metric, DEFAULT_K if k is None else k, hubness), Reading(**flags)
    if (file := None if queries is None else as_file(queries)) and file != STANDARD_INPUT:
        check_input(file)
    rule = policy if policy is None or isinstance(policy, Policy) else read_policy(Path(policy))
    (hardware := Hardware(device, scheduler)).check()
    opened = run if isinstance(run, Run) else find_run(as_file(run), reading, force, hardware)
    if rule:
        search = search_of(rule, opened, view, metric, k, hubness)
    return Asked(Session(opened, hardware), file, split, reading, search, rule)


def given_paths(*given: object) -> list[Path]:
    paths = (each.path if isinstance(each, Run) else Path(each) for each in given if isinstance(each, Run | str | Path))
    return [path for path in paths if path.exists()]
