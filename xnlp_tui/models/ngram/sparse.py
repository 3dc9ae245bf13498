"""A sparse matrix as the kernels take it. Only its products load Numba."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Int64, frozen


@dataclass(frozen=True)
class Sparse:
    """Compressed rows, each with its columns ascending."""

    starts: Int64  # (rows + 1,)
    columns: NDArray[np.int32]
    values: Float32
    width: int

    @staticmethod
    def stacked(blocks: Sequence["Sparse"]) -> "Sparse":
        starts = np.cumsum(np.concatenate([[0], *(np.diff(block.starts) for block in blocks)]))
        columns, values = zip(*((block.columns, block.values) for block in blocks), strict=True)
        return Sparse(starts, np.concatenate(columns), np.concatenate(values), blocks[0].width)

    @staticmethod
    def of_lines(columns: Int64, values: Float32, width: int) -> "Sparse":
        """From two arrays of one shape, with a line for each row."""
        return Sparse(
            np.arange(len(values) + 1) * values.shape[1], columns.astype(np.int32).ravel(), values.ravel(), width
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice) -> "Sparse":
        """A view, which shares all the columns and values."""
        return Sparse(self.starts[rows.start : rows.stop + 1], self.columns, self.values, self.width)

    def take(self, rows: Int64) -> "Sparse":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(lengths))
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Sparse(starts, self.columns[places], self.values[places], self.width)

    def transposed(self) -> "Sparse":
        from scipy.sparse import csr_matrix

        turned = csr_matrix((self.values, self.columns, self.starts), (len(self), self.width)).tocsc()
        return Sparse(
            turned.indptr.astype(np.int64), turned.indices.astype(np.int32, copy=False), turned.data, len(self)
        )

    @property
    def arrays(self) -> tuple[Int64, NDArray[np.int32], Float32]:
        return self.starts, self.columns, self.values

    def __matmul__(self, weights: "Float32 | Sparse") -> Float32:
        """Dense weights may have lines for only the first columns."""
        from xnlp_kernels.text.linear import product

        if isinstance(weights, Sparse):
            self.add_product(weights, out := np.zeros((len(self), weights.width), np.float32))
        else:
            out = np.empty((len(self), weights.shape[1]), np.float32)
            product(*self.arrays, frozen(weights), out)
        return out

    def add_product(self, weights: "Sparse", out: Float32) -> None:
        from xnlp_kernels.text.linear import sparse_product

        sparse_product(*self.arrays, frozen(weights.starts), frozen(weights.columns), frozen(weights.values), out)

    def column(self, column: int, rows: Int64) -> Float32:
        """Its values in those rows."""
        values = np.zeros(len(rows), np.float32)
        for place, (start, stop) in enumerate(zip(self.starts[rows], self.starts[rows + 1], strict=True)):
            at = start + self.columns[start:stop].searchsorted(np.int32(column))
            if at < stop and self.columns[at] == column:
                values[place] = self.values[at]
        return values
