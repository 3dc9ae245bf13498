"""The app in a real pseudo-terminal, on 1,000 and on 1,000,000 scored rows.

    python benchmarks/app.py

A key's time runs from writing it to the last byte of what it paints. A row's words follow on their own, once the cursor
has rested on it for 0.15 s, and are not counted.
"""

import fcntl
import os
import select
import statistics
import struct
import sys
import tempfile
import termios
import time
from pathlib import Path

import numpy as np
import psutil

from measure import machine
from xnlp_tui import import_vectors

KEYS = {"Next row": b"j", "Next page": b"\x1b[6~", "Last and first row": b"Gg"}
_GAP = 0.1  # seconds of silence that end a key's painting


def make_run(folder: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    centres = random.normal(size=(20, 32))
    for name, rows in ("train", 2_000), ("test", count):
        labels = random.integers(20, size=rows)
        vectors = (centres[labels] + 2 * random.normal(size=(rows, 32))).astype(np.float32)
        texts = [f"the text of row {row}, which is about class {label}" for row, label in enumerate(labels)]
        np.savez(folder / f"{name}.npz", vectors=vectors, labels=labels, texts=texts)
    return import_vectors(folder / "train.npz", folder / "test.npz", output=folder / f"{count}.h5").path


def painted(terminal: int, keys: bytes, awaited: bytes = b"\x1b") -> float:
    started, seen = time.perf_counter(), b""
    os.write(terminal, keys)
    while awaited not in seen:
        seen += os.read(terminal, 1 << 16)
    ended = time.perf_counter()
    while select.select([terminal], [], [], 0.3)[0]:
        os.read(terminal, 1 << 16)
        now = time.perf_counter()
        ended = now if awaited == b"\x1b" and now - ended < _GAP else ended
    return ended - started


def browse(run: Path) -> dict[str, float]:
    terminal, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
    command = [sys.executable, "-m", "xnlp_tui", "tui", run]
    app = psutil.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    figures = {"First screen, ms": 1000 * painted(terminal, b"", b"Worst classes")}
    time.sleep(1)
    painted(terminal, b"2", b"least confident")
    for name, keys in KEYS.items():
        presses = [keys[turn % 2 :][:1] if keys == b"Gg" else keys for turn in range(8)]
        figures[f"{name}, ms"] = 1000 * statistics.median(painted(terminal, key) for key in presses)
    painted(terminal, b"w", b"wrong")
    for page in b"Worst classes", b"Precision", b"AURC", b"Skewness", b"Median":
        painted(terminal, b"1", page)
    peak = next(line for line in Path(f"/proc/{app.pid}/status").read_text().splitlines() if line.startswith("VmHWM"))
    figures["Peak memory, MB"] = int(peak.split()[1]) / 1000
    app.kill()
    app.wait()
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as os.environ["XNLP_HOME"]:
        runs = [make_run(Path(os.environ["XNLP_HOME"]), count) for count in (1_000, 1_000_000)]
        rounds = [[browse(run) for run in runs] for _ in range(3)]
    print(f"{machine()}\n\n| Median | 1,000 rows | 1,000,000 rows | Ratio |\n| --- | --: | --: | --: |")
    for name in rounds[0][0]:
        few, many = (statistics.median(each[place][name] for each in rounds) for place in range(2))
        print(f"| {name} | {few:,.0f} | {many:,.0f} | {many / few:.2f} |")


if __name__ == "__main__":
    main()
