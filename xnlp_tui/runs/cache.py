"""Encoded queries and searches that can be made again, kept so that they need not be."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from xnlp_store.format import StoreError, Tree
from xnlp_store.reader import read
from xnlp_store.writer import write
from xnlp_tui.core.documents import fingerprint
from xnlp_tui.core.home import home
from xnlp_tui.core.version import code_hash

_KIND = "xnlp-cache"
_MOST_BYTES = 4 << 30

Value = TypeVar("Value")


def cached(key: object, make: Callable[[], Tree], of_tree: Callable[[Tree], Value]) -> Value:
    """A cache that is damaged, full or read-only costs only time."""
    path = home("cache", f"{fingerprint(code_hash(), key)}.h5")
    with suppress(OSError, StoreError):
        stored = read(path, _KIND)
        stored.verify()
        with suppress(OSError):
            path.touch()
        return of_tree(stored.tree)
    tree = _without_gaps(make())
    with suppress(OSError):
        write(path, _KIND, tree, durable=False)  # every read checks it
        _forget_oldest()
    return of_tree(tree)


def _without_gaps(tree: Tree) -> Tree:
    """As it would be read back."""
    return {
        name: _without_gaps(part) if isinstance(part, dict) else part for name, part in tree.items() if part is not None
    }


def _forget_oldest() -> None:
    files = sorted(((path.stat(), path) for path in home("cache").glob("[!.]*")), key=lambda file: -file[0].st_mtime)
    total = 0
    for status, path in files[1:]:
        if (total := total + status.st_size) > _MOST_BYTES:
            path.unlink(missing_ok=True)
