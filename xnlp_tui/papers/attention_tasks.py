"""The four binary tasks of Kitada and Iyatomi, which they took from Jain and Wallace 2019."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from xnlp_tui.core.tokens import token_spans
from xnlp_tui.corpora.layout import read_corpus
from xnlp_tui.models.protocol import Examples
from xnlp_tui.papers.samples import at_most, divided, examples_of

POSITIVE = 1  # each task's classes are (negative, positive)

CORPORA = [
    ("sst2", "dev"),
    *((corpus, split) for corpus in ("sst2", "imdb", "20news", "agnews") for split in ("train", "test")),
]

_QUOTED_LINE = re.compile(r"^\s*[>|]|^In article|^Quoted from|writes in|(writes|wrote|says|said):")


class Task(NamedTuple):
    train: Examples
    dev: Examples
    test: Examples


@lru_cache(maxsize=1)
def load_task(name: str, data: Path, quick: bool) -> Task:
    task = TASKS[name](data)
    return Task(at_most(task.train, 600), at_most(task.dev, 200), at_most(task.test, 200)) if quick else task


def _read(
    data: Path,
    corpus: str,
    splits: list[str],
    classes: list[str],
    lengths: range | None = None,
    clean: Callable[[str], str] = str,
) -> Examples:
    pairs = [
        (clean(text), label)
        for rows in (read_corpus(data, corpus, split) for split in splits)
        for row, text in enumerate(rows.texts or ())
        if (label := rows.labels.name(row) or "") in classes
    ]
    if lengths is not None:
        pairs = [(text, label) for text, label in pairs if len(token_spans(text, lengths.stop)) in lengths]
    return examples_of(pairs, classes)


def _sst(data: Path) -> Task:
    return Task(*(_read(data, "sst2", [split], ["negative", "positive"], range(6, 500)) for split in Task._fields))


def _imdb(data: Path) -> Task:
    train, test = (
        _read(data, "imdb", [split], ["negative", "positive"], range(400), lambda text: text.replace("<br />", " "))
        for split in ("train", "test")
    )
    return Task(*divided(train, 0.2), divided(test, 0.2)[1])


def _newsgroups(data: Path) -> Task:
    classes = ["rec.sport.baseball", "rec.sport.hockey"]
    rest, test = divided(_read(data, "20news", ["train", "test"], classes, range(7, 500), own_words), 0.2)
    return Task(*divided(rest, 0.2), test)


def _agnews(data: Path) -> Task:
    train, test = (_read(data, "agnews", [split], ["World", "Business"]) for split in ("train", "test"))
    return Task(*divided(train, 0.15), test)


def own_words(post: str) -> str:
    """A post without its signature, which follows the last blank or ruled line, and without what it quotes."""
    lines = post.strip().split("\n")
    breaks = [number for number, line in enumerate(lines) if not line.strip().strip("-")]
    return "\n".join(line for line in lines[: breaks[-1] if breaks else None] if not _QUOTED_LINE.search(line))


TASKS: dict[str, Callable[[Path], Task]] = {"SST": _sst, "IMDB": _imdb, "20News": _newsgroups, "AG News": _agnews}
