"""What the benchmarks share: interleaved timing, and the name of the machine."""

import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from xnlp_tui.search.threads import thread_count

_REST = 0.25  # seconds in which the last contender's threads stop spinning


def seconds(work: Callable[[], object]) -> float:
    time.sleep(_REST)
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median. They take turns, so that a slow spell of the machine falls on all."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in contenders}


def machine() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{model}, {thread_count()} cores"
