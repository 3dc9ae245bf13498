"""For each label, the nearest reference with it and the nearest without are the naive ones, to the last bit."""

import numpy as np
import pytest

import naive
from geometries import GEOMETRIES, case, left_out_groups
from xnlp_kernels.search.metrics import METRICS
from xnlp_tui.search import index
from xnlp_tui.search.labelled import LabelIndex
from xnlp_tui.search.vectors import Vectors


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_both_sides_of_every_label(geometry, metric, monkeypatch):
    for seed, shares in enumerate([[0.5], [0, 1, 0.97, 0.3], [0.01] * 9 + [0.6, 0.2]]):
        monkeypatch.setattr(index, "_BLOCK_ROWS", 101 if seed == 2 else 1000)
        references, _, queries, random = case(geometry, seed, most=500)
        has, matrix = (
            random.random((len(references), len(shares))) < shares,
            naive.distances(queries, references, metric),
        )
        has[:, -1] |= references[:, 0] > np.median(references[:, 0])  # a label that the near ones share
        groups, left_out = left_out_groups(len(references), len(queries), random)
        searched, asked = LabelIndex(Vectors.checked(references, ""), has, metric, groups), Vectors.checked(queries, "")
        np.testing.assert_equal(tuple(searched.search(asked[:1], 1)), naive.by_label(matrix[:1], has, 1))
        matrix[groups == left_out[:, None]] = np.inf
        np.testing.assert_equal(tuple(searched.search(asked, 6, left_out)), naive.by_label(matrix, has, 6))


def test_a_query_that_leaves_out_every_reference():
    vectors = Vectors.checked(np.eye(3), "")
    found = LabelIndex(vectors, np.eye(3, dtype=bool), "cos", np.zeros(3, int)).search(vectors, 2, np.zeros(3, int))
    assert [np.unique(field).tolist() for field in found] == [[-1], [np.inf]] * 3
