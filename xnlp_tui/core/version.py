"""Which xnlp this is."""

import hashlib
import os
from functools import cache
from pathlib import Path

import xnlp_kernels
import xnlp_store

VERSION = "0.1.0"

_SHAPE_NO_RESULT = {"cli", "tui", "render", "jobs", "__pycache__"}


@cache
def code_hash() -> str:
    """Of the source that shapes stored results, so that a cache never serves what other code made."""
    return _source_hash([Path(__file__).parents[1], *(Path(each.__path__[0]) for each in (xnlp_kernels, xnlp_store))])


def _source_hash(packages: list[Path]) -> str:
    digest = hashlib.sha256()
    for package in map(str, packages):
        for folder, inner, names in os.walk(package):
            inner[:] = sorted(set(inner) - (_SHAPE_NO_RESULT if folder == package else {"__pycache__"}))
            for name in sorted(name for name in names if name.endswith(".py") and not name.startswith(".")):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123, a Path takes twice as long
                    digest.update(os.fsencode(f"\0{folder.removeprefix(package)}/{name}\0") + file.read())
    return digest.hexdigest()[:16]
