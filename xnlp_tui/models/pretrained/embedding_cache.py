"""Each text's output, kept on disk, so that an interrupted or repeated encoding does only what is left."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.core.home import home

_KEYS_AT_ONCE = 900  # old versions of SQLite take 999 parameters


class Memory:
    """One that is damaged, full or read-only costs only time."""

    def __init__(self, model: str) -> None:
        self._path = home("cache", f"{_key(model).hex()}.sqlite")

    def recall(self, texts: Sequence[str]) -> dict[str, Float32]:
        found: dict[str, Float32] = {}
        for start in range(0, len(texts), _KEYS_AT_ONCE):
            asked = {_key(text): text for text in texts[start : start + _KEYS_AT_ONCE]}
            rows = self._execute(f"SELECT * FROM outputs WHERE text IN ({','.join('?' * len(asked))})", [list(asked)])
            found |= {asked[key]: np.frombuffer(output, np.float32) for key, output in rows}
        return found

    def keep(self, texts: Sequence[str], outputs: Float32) -> None:
        rows = [(_key(text), output.tobytes()) for text, output in zip(texts, outputs, strict=True)]
        self._execute("INSERT OR IGNORE INTO outputs VALUES (?, ?)", rows)

    def _execute(self, statement: str, rows: Sequence[Sequence[bytes]]) -> list[Any]:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(self._path)) as database, database:
                    database.execute("CREATE TABLE IF NOT EXISTS outputs (text BLOB PRIMARY KEY, output BLOB)")
                    return [found for row in rows for found in database.execute(statement, row)]
            except sqlite3.DatabaseError as error:
                if not isinstance(error, sqlite3.OperationalError):  # damaged, as opposed to busy or full
                    self._path.unlink()
        return []


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
