"""What the benchmarks share: interleaved timing, the cost of a whole process, more vectors, and the machine's name."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil
from sklearn.preprocessing import normalize

from xnlp_kernels.arrays import Float32, Int64
from xnlp_tui.search.threads import slices, thread_count

_REST = 0.25  # seconds in which the last contender's threads stop spinning


class Cost(NamedTuple):
    output: str
    seconds: float
    resident: int  # peak bytes
    anonymous: int  # of those, the ones that no file backs, and that the system cannot simply drop

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s | {self.resident / 1e6:,.0f} MB"


def command_line(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def process(*words: object) -> Cost:
    """Runs Python with these arguments, and samples its memory every 20 ms. It needs Linux."""
    started, resident, anonymous = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as output:
        child = psutil.Popen([sys.executable, *map(str, words)], stdout=output, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            with suppress(psutil.Error):
                memory = child.memory_info()
                resident, anonymous = max(resident, memory.rss), max(anonymous, memory.rss - memory.shared)
            time.sleep(0.02)
        assert child.returncode == 0, words
        output.seek(0)
        return Cost(output.read(), time.perf_counter() - started, resident, anonymous)


@contextmanager
def checkout(folder: Path | None) -> Iterator[None]:
    """Inside, `process("-P", "-m", "xnlp_tui", ...)` runs the xnlp in that folder. None is this one."""
    paths = [] if folder is None else [str(folder.resolve() / part) for part in ("", "kernels", "store")]
    with patch.dict(os.environ, {"PYTHONPATH": os.pathsep.join(paths)} if paths else {}):
        yield


def seconds(work: Callable[[], object]) -> float:
    time.sleep(_REST)
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median. They take turns, so that a slow spell of the machine falls on all."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in contenders}


def blended(vectors: Float32, labels: Int64, count: int) -> tuple[Float32, Int64]:
    """More vectors like these: each lies between two of one class, at unit length."""
    random, order = np.random.default_rng(0), np.argsort(labels, kind="stable")
    first = random.integers(len(labels), size=count)
    second = order[
        random.integers(*(np.searchsorted(labels[order], labels[first], side) for side in ("left", "right")))
    ]
    made = np.empty((count, vectors.shape[1]), np.float32)
    for some in slices(count, 10_000):
        share = random.random((some.stop - some.start, 1), np.float32)
        made[some] = normalize(share * vectors[first[some]] + (1 - share) * vectors[second[some]])
    return made, labels[first]


def machine() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{model}, {thread_count()} cores"
