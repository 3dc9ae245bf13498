"""Lets an application show that kernels are being compiled. Importing this does not load Numba."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Lock

# Each is entered around a compilation, on the thread that compiles. Loading from the cache enters none.
WATCHERS: list[Callable[[], AbstractContextManager[object]]] = []

UNDER_WAY = Lock()


@contextmanager
def watched() -> Iterator[None]:
    """Numba compiles on one thread at a time, so a lock that is already held means that this is a callee."""
    with ExitStack() as stack:
        if not UNDER_WAY.locked():
            stack.enter_context(UNDER_WAY)
            if gc.isenabled():  # its passes over Numba's many objects take a tenth of the time
                gc.disable()
                stack.callback(gc.enable)
            for watcher in WATCHERS:
                stack.enter_context(watcher())
        yield
