"""Spreads serial kernels over the cores. Unlike Numba's `prange`, this reports progress and stops at Ctrl-C."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from xnlp_kernels import compiling
from xnlp_tui.core.events import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

COMPILING = "Compiling kernels, once for this machine"
_SECONDS_BETWEEN_LOOKS = 0.1
_CGROUP, _QUOTAS = Path("/sys/fs/cgroup"), (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])

_announced = partial(progress, COMPILING, announce=True)
compiling.WATCHERS.append(_announced)


@cache
def thread_count() -> int:
    """NUMBA_NUM_THREADS, or else the cores that this process may use, within its container's quota."""
    if (given := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal() and int(given):
        return int(given)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _QUOTAS:  # joblib would read them too, but is slow to import
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in files).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def run_all(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    done: Callable[[Result], None] = lambda _: None,
    threads: int | None = None,
) -> list[Result]:
    """`done` is called on this thread. If it or any task raises, the tasks that have not begun are dropped."""
    results = []
    if len(tasks) < 2 or (threads := threads or thread_count()) == 1:
        for task in tasks:
            results.append(work(task))
            done(results[-1])
        return results
    pool = ThreadPoolExecutor(threads)
    try:
        for future in [pool.submit(work, task) for task in tasks]:
            while wait([future], _SECONDS_BETWEEN_LOOKS).not_done:
                if compiling.UNDER_WAY.locked():  # on a thread of the pool, where nobody listens
                    with _announced():
                        while compiling.UNDER_WAY.locked():
                            time.sleep(_SECONDS_BETWEEN_LOOKS)
            results.append(future.result())
            done(results[-1])
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def slices(count: int, most: int) -> list[slice]:
    return [slice(start, min(start + most, count)) for start in range(0, count, most)]


def shares(count: int, parts: int) -> list[slice]:
    """At most `parts` slices of about equal size."""
    return slices(count, max(1, math.ceil(count / parts)))
