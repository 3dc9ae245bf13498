import numpy as np
import pytest

from xnlp_tui import Reference
from xnlp_tui.core.events import Progress, listening
from xnlp_tui.search import index


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(4000, 8))


def test_a_search_counts_every_pair(vectors):
    events = []
    with listening(events.append):
        Reference(vectors, np.arange(4000) % 2).score(vectors[:1500])
    events = [event for event in events if event.task == "Searching"]
    counts = [event.done for event in events]
    assert counts == sorted(counts)
    assert len(set(counts)) > 3
    assert events[-1] == Progress("Searching", 6_000_000, 6_000_000, finished=True)


def test_an_interrupted_search_drops_its_waiting_blocks(vectors, monkeypatch):
    scanned, scan = [], index.scan
    monkeypatch.setattr(index, "scan", lambda *arguments: scanned.append(1) or scan(*arguments))
    reference = Reference(vectors, np.arange(4000) % 2)

    def interrupt(event):
        if event.done and not event.finished:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        reference.score(np.tile(vectors, (64, 1)))
    assert len(scanned) < 500  # of 1,000
    assert reference.score(vectors[:1]).neighbours[0, 0] == 0
