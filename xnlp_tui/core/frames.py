"""Other libraries' arrays in, and data frames out. None of those libraries is needed until it is used."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnlp_tui.core.errors import XnlpError


def as_array(given: Any) -> NDArray[Any]:
    """Also a torch tensor of any type on any device, a sparse matrix, and a column or list that holds vectors."""
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        return np.asarray((tensor.float() if tensor.is_floating_point() else tensor).numpy())
    if isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        return np.array([as_array(row) for row in given])
    array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    holds_rows = array.dtype.hasobject and array.size and (array.ndim > 1 or np.ndim(array.flat[0]))
    return as_array(array.tolist()) if holds_rows and not isinstance(given, list) else array


def frame(columns: Mapping[str, list[Any]], library: str) -> Any:
    if library not in ("pandas", "polars"):
        raise XnlpError(f"there is no library of data frames called {library!r}; choose pandas or polars")
    if find_spec(library) is None:
        raise XnlpError(f"{library} is not installed; run: pip install {library}")
    return import_module(library).DataFrame(columns)
