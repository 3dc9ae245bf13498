"""On-disk cache of embeddings, keyed by model and text, so that an interrupted encoding does only what is left."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from xnlp_kernels.arrays import Float32
from xnlp_tui.core.home import home

_KEYS_AT_ONCE = 900  # old versions of SQLite take 999 parameters
_SECONDS_BETWEEN_WRITES = 5  # each waits for the disk
_FEWEST_KEPT = 16  # texts; fewer are quicker to encode again than to write


class EmbeddingCache:
    """One that is damaged, full or read-only costs only time."""

    def __init__(self, model: str) -> None:
        self._path = home("cache", f"{_key(model).hex()}.sqlite")

    def find(self, texts: Sequence[str]) -> dict[str, Float32]:
        found: dict[str, Float32] = {}
        with self._forgiving(), closing(self._connect()) as database:
            for start in range(0, len(texts), _KEYS_AT_ONCE):
                asked = {_key(text): text for text in texts[start : start + _KEYS_AT_ONCE]}
                rows = database.execute(f"SELECT * FROM outputs WHERE text IN ({','.join('?' * len(asked))})", [*asked])
                found |= {asked[key]: np.frombuffer(output, np.float32) for key, output in rows}
            self._path.touch()  # the cache's folder loses its least recently used files first
        return found

    @contextmanager
    def adding(self) -> Iterator[Callable[[Sequence[str], Float32], None]]:
        """Yields a function to call with each batch. What it was given is written even if the block is interrupted."""
        rows: list[tuple[bytes, bytes]] = []
        written = time.monotonic()

        def add(texts: Sequence[str], outputs: Float32) -> None:
            nonlocal written
            rows.extend((_key(text), output.tobytes()) for text, output in zip(texts, outputs, strict=True))
            if time.monotonic() - written > _SECONDS_BETWEEN_WRITES:
                self._write(rows)
                rows.clear()
                written = time.monotonic()

        started = written
        try:
            yield add
        finally:
            if len(rows) >= _FEWEST_KEPT or written != started:
                self._write(rows)

    def _write(self, rows: Sequence[tuple[bytes, bytes]]) -> None:
        with self._forgiving(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path)
        database.execute("CREATE TABLE IF NOT EXISTS outputs (text BLOB PRIMARY KEY, output BLOB)")
        return database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        with suppress(OSError):
            try:
                yield
            except sqlite3.DatabaseError as error:
                if not isinstance(error, sqlite3.OperationalError):  # damaged, as opposed to busy or full
                    self._path.unlink()


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
