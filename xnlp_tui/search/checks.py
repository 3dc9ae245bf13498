"""What counts as vectors. Readers and the Python API share these checks, which need no Numba."""

import numpy as np
from numpy.typing import ArrayLike

from xnlp_kernels.arrays import Bool, Float32
from xnlp_tui.core.errors import XnlpError, listing
from xnlp_tui.core.frames import as_array
from xnlp_tui.core.limits import MOST_DIMENSIONS


def check_shape(shape: tuple[int, ...], dtype: np.dtype[np.generic], name: str) -> None:
    if shape[:1] == (0,):
        raise XnlpError(f"{name} has no rows")
    if dtype.kind not in "fiub":
        raise XnlpError(f"{name} must hold real numbers, not {dtype}")
    if len(shape) != 2 or not shape[1]:
        raise XnlpError(f"{name} must have the shape (rows, dimensions), not {shape}")
    if shape[1] > MOST_DIMENSIONS:
        raise XnlpError(f"{name} has {shape[1]:,} dimensions, and the limit is {MOST_DIMENSIONS:,}")


def as_float32(given: ArrayLike, name: str) -> Float32:
    try:
        array = as_array(given)
    except ValueError:
        raise XnlpError(f"{name} must have rows of equal length") from None
    check_shape(array.shape, array.dtype, name)
    with np.errstate(over="ignore"):  # the infinity is refused by its row
        return np.ascontiguousarray(array, np.float32)


def refuse_non_finite(finite_rows: Bool, name: str, first_row: int = 0) -> None:
    if not finite_rows.all():
        rows = (first_row + np.flatnonzero(~finite_rows)).tolist()
        raise XnlpError(
            f"{name} has NaN, infinity or a value too large for float32 in row{'s' * (len(rows) > 1)} "
            f"{listing(rows)}; repair or remove {'them' if len(rows) > 1 else 'it'}"
        )


def check_widths(name: str, width: int, other_name: str, other_width: int) -> None:
    if width != other_width:
        raise XnlpError(
            f"{name} has {width:,} dimensions but {other_name} has {other_width:,}; embed both with the same model"
        )
