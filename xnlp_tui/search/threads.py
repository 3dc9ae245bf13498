"""Spreads serial kernels over the cores. Unlike Numba's `prange`, this reports progress and stops at Ctrl-C."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def run_all(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    done: Callable[[Result], None] = lambda _: None,
    threads: int | None = None,
) -> list[Result]:
    """`done` is called on this thread. If it or any task raises, the tasks that have not begun are dropped."""
    results, pool = [], ThreadPoolExecutor(threads or thread_count())
    try:
        for result in pool.map(work, tasks) if len(tasks) > 1 else map(work, tasks):
            done(result)
            results.append(result)
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def slices(count: int, most: int) -> list[slice]:
    return [slice(start, min(start + most, count)) for start in range(0, count, most)]


def shares(count: int, parts: int) -> list[slice]:
    """At most `parts` slices of about equal size."""
    return slices(count, max(1, math.ceil(count / parts)))
