"""Each public corpus as its makers publish it, read into (split, text, label)."""

import csv
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

Examples = Iterator[tuple[str, str, str]]

_SPLITS = ("train", "test")


def newsgroups(files: Sequence[Path]) -> Examples:
    """Posts without their headers."""
    for (folder, label, _), contents in _members(files[0], depth=3):
        yield folder.rpartition("-")[2], contents.decode("latin-1").partition("\n\n")[2], label


def imdb(files: Sequence[Path]) -> Examples:
    labels = {"pos": "positive", "neg": "negative"}
    for (_, split, folder, _), contents in _members(files[0], depth=4):
        if folder in labels:
            yield split, contents.decode(), labels[folder]


def sentiment_treebank(files: Sequence[Path]) -> Examples:
    """Whole sentences, without the neutral ones. Each line is a tree such as `(3 (2 It) (4 works))`."""
    with zipfile.ZipFile(files[0]) as archive:
        for split in "train", "dev", "test":
            for tree in archive.read(f"trees/{split}.txt").decode().strip().split("\n"):
                if (stars := int(tree[1])) != 2:
                    words = " ".join(re.findall(r"\(\d ([^()]+)\)", tree))
                    yield split, words.lower(), "positive" if stars > 2 else "negative"


def ag_news(files: Sequence[Path]) -> Examples:
    """Descriptions, in which a backslash stands for a line break."""
    labels = {"1": "World", "2": "Sports", "3": "Business", "4": "Sci/Tech"}
    for split, path in zip(_SPLITS, files, strict=True):
        with path.open(newline="", encoding="utf-8") as file:
            yield from ((split, text.replace("\\", " "), labels[number]) for number, _, text in csv.reader(file))


def banking(files: Sequence[Path]) -> Examples:
    for split, path in zip(_SPLITS, files, strict=True):
        with path.open(newline="", encoding="utf-8") as file:
            yield from ((split, row["text"], row["category"]) for row in csv.DictReader(file))


def _members(path: Path, depth: int) -> Iterator[tuple[tuple[str, ...], bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts
            if member.isfile() and len(parts) == depth and (file := archive.extractfile(member)):
                yield parts, file.read()
