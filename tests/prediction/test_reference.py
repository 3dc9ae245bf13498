"""The Python API on awkward vectors."""

import numpy as np
import pytest

import naive
from samples import blobs
from xnlp_kernels.search.metrics import METRICS
from xnlp_tui import Reference, XnlpError, pairwise_distances
from xnlp_tui.evaluation.measures import correlation

VECTORS, LABELS = blobs(dimensions=40)


@pytest.mark.parametrize("metric", ["cos", "l2"])
def test_a_query_equal_to_a_reference_is_at_zero(metric):
    scores = Reference(VECTORS + 100, LABELS, metric).score(VECTORS + 100)
    assert scores.neighbours[:, 0].tolist() == list(range(60))
    assert not scores.distances[:, 0].any()


def test_leave_one_out_finds_a_twin_but_not_itself():
    scores = Reference(np.vstack([VECTORS, VECTORS]), [*LABELS, *LABELS]).score()
    assert scores.neighbours[:, 0].tolist() == [*range(60, 120), *range(60)]
    assert not scores.distances[:, 0].any()


@pytest.mark.parametrize("metric", METRICS)
def test_identical_rows_with_different_labels_give_half(metric):
    scores = Reference(np.ones((12, 3)), ["a", "b"] * 6, metric).score(k=3)
    assert set(scores.trust) == {0.5}
    assert np.isfinite([*scores.distances.ravel(), scores.hubness]).all()


def test_a_query_scores_the_same_alone_and_shuffled():
    queries, reference = blobs(700, 40, seed=1)[0], Reference(VECTORS, LABELS)
    together, order = reference.score(queries), np.random.default_rng(0).permutation(700)
    for rows in order, [5]:
        apart = reference.score(queries[rows])
        for name in "neighbours", "distances", "trust", "predicted":
            np.testing.assert_array_equal(getattr(apart, name), getattr(together, name)[rows])


def test_a_zero_vector_under_cos(notices):
    scores = Reference(VECTORS, LABELS).score(np.zeros((2, 40)))
    assert (set(scores.distances.ravel()), set(scores.trust)) == ({1}, {0.5})
    assert notices == ["2 zero query vectors: under cos, a zero vector is at distance 1 from everything"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e39])
def test_values_that_are_not_finite_are_refused_by_row(value):
    vectors = VECTORS.astype(float)
    vectors[[3, 17], 2] = value
    with pytest.raises(XnlpError, match=r"vectors has NaN.* rows 3, 17;"):
        Reference(vectors, LABELS)
    with pytest.raises(XnlpError, match=r"queries has NaN.* rows 3, 17;"):
        Reference(VECTORS, LABELS).score(vectors)


def mapped(array):
    np.save("mapped.npy", array)
    return np.load("mapped.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda x, kind=kind: x.astype(kind) for kind in ("f2", "f8", "i1", "i8", ">f4")),
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
        mapped,
    ],
)
def test_any_kind_of_array_is_read_as_float32(convert):
    whole = np.round(VECTORS)
    expected, scores = (Reference(given, LABELS).score(given[:9]) for given in (whole, convert(whole)))
    np.testing.assert_array_equal(scores.distances, expected.distances)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Reference(VECTORS, LABELS[:59]), r"60 rows but labels has the shape \(59,\)"),
        (lambda: Reference(VECTORS, LABELS).score(VECTORS[:, :5]), "queries has 5 dimensions but vectors has 40"),
        (lambda: Reference(VECTORS, LABELS).score(VECTORS[:4], predicted=["c0"]), "4 rows but predicted"),
        (lambda: pairwise_distances(VECTORS, VECTORS[:, :5]), "a has 40 dimensions but b has 5"),
        (lambda: Reference(VECTORS, ["a"] * 60), "only one class, 'a'"),
        (lambda: Reference(np.empty((0, 4)), []), "no rows"),
        (lambda: Reference(VECTORS[0], LABELS), r"shape \(rows, dimensions\)"),
        (lambda: Reference([[1, 2], [3]], ["a", "b"]), "equal length"),
        (lambda: Reference([["a"], ["b"]], ["a", "b"]), "real numbers"),
        (lambda: Reference(np.ones((2, 65_537)), ["a", "b"]), "limit is 65,536"),
        (lambda: Reference(VECTORS[:3], ["a", None, "b"]), "empty in row 1"),
        (lambda: Reference(VECTORS[:3], ["a", "b", np.nan]), "empty in row 2"),
        (lambda: Reference(VECTORS[:2], [["a", "b"], ["a"]]), "multi-label"),
        (lambda: Reference(VECTORS, LABELS, "manhattan"), "no metric 'manhattan'"),
        *((lambda k=k: Reference(VECTORS, LABELS).score(k=k), "k must be") for k in (0, 1025, 2.5)),
    ],
)
def test_refusals(call, message):
    with pytest.raises(XnlpError, match=message):
        call()


def test_k_is_lowered_and_lone_rows_are_listed(notices):
    reference = Reference(VECTORS[:4], ["a", "a", "b", "c"])
    assert (reference.score(VECTORS).neighbours.shape, reference.score().neighbours.shape) == ((60, 4), (4, 3))
    assert notices[0] == "labels has 2 classes with only one row: 'b', 'c'"
    assert ["from 10 to 4" in notices[1], "from 10 to 3" in notices[2]] == [True, True]


def test_labels_keep_their_type_and_compare_as_written():
    reference = Reference(VECTORS, np.arange(60) % 3)
    assert reference.score(VECTORS[:3]).predicted.tolist() == [0, 1, 2]
    trusts = [
        reference.score(VECTORS[:3], predicted=given).trust.tolist() for given in (["0", "2", "9"], [0.0, 2.0, 9.0])
    ]
    assert trusts == [[1, 0, 0]] * 2


def test_hubness_counts_every_reference():
    scores = Reference(VECTORS, LABELS).score(VECTORS[:4], k=2)
    assert (len(scores.k_occurrence), scores.k_occurrence.sum()) == (60, 8)
    assert scores.hubness == pytest.approx(naive.skewness(scores.k_occurrence))


def test_the_correlations_of_the_first_papers_table_3():
    table = """
        13.15 78.94 19.28 88.50 16.85 19.32 14.83 13.70 11.78 20.11
        19.14 11.92 19.86 14.66 12.73 21.48 15.27 15.87 14.05 17.76
        .80 .46 .64 .60 .78 .82 .59 .73 .91 .85 .93 .87 .65 .88 .86 .80 .67 .95 .74 .41
        .62 .54 .58 .56 .63 .63 .58 .60 .67 .63 .65 .64 .59 .63 .65 .64 .59 .64 .59 .55
    """
    hubness, precision, trust = np.array(table.split(), float).reshape(3, 20)
    found = [correlation(list(zip(hubness, other, strict=True))) for other in (trust, precision)]
    assert found == pytest.approx([-0.574, -0.495], abs=5e-4)
