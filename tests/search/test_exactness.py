"""The search gives the naive result to the last bit, on geometry that is chosen to defeat its screens."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import hadamard

import naive
from geometries import GEOMETRIES, assert_exact, case, left_out_groups
from xnlp_kernels.search.metrics import METRICS
from xnlp_kernels.search.screen import pack_queries
from xnlp_kernels.search.tile import COLUMNS, ERROR, QUERY_LEVELS, SHAPE, STEP
from xnlp_tui import Reference, pairwise_distances
from xnlp_tui.search import index
from xnlp_tui.search.csls import csls_neighbours
from xnlp_tui.search.vectors import Vectors


def assert_naive(references, labels, queries, metric, k, predicted=None):
    scores = Reference(references, labels, metric).score(queries, k, predicted)
    expected = naive.score(references, labels, queries, metric, k, predicted)
    for ours, theirs in zip(
        (scores.neighbours, scores.distances, scores.predicted, scores.trust), expected, strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_scores_equal_the_naive_ones(geometry, metric):
    for seed in range(4):
        references, labels, queries, random = case(geometry, seed)
        k = int(random.choice([1, 3, 10]))
        assert_naive(references, labels, queries, metric, k)
        assert_naive(references, labels, queries, metric, k, random.integers(labels.max() + 2, size=len(queries)))
        assert_naive(references[:70], labels[:70], None, metric, k)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_no_query_finds_the_group_that_it_leaves_out(geometry, metric, monkeypatch):
    for seed, share in (4, 1), (5, 1000):
        monkeypatch.setattr("xnlp_kernels.search.scan._PREVIEWED_SHARE", share)
        assert_exact(index.Index, geometry, metric, seed)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("by_group", [False, True])
def test_identical_rows_are_searched_once_and_each_gets_its_own_result(metric, by_group, monkeypatch):
    random = np.random.default_rng(0)
    drawn = random.integers(40, size=300) * (random.random(300) < 0.5)
    values, labels = (
        (np.eye(40) * (np.arange(40) != 7))[drawn] + (metric != "cos"),
        drawn % 3 + (np.arange(300) % 50 == 0),
    )
    groups = (drawn[:, None] == drawn).argmax(axis=1) if by_group else np.arange(300)
    asked, scan = [], index.scan
    monkeypatch.setattr(
        index,
        "scan",
        lambda block, some, *rest: asked.append((len(block.order), len(some))) or scan(block, some, *rest),
    )
    vectors = Vectors.checked(values, "")
    found = index.Index(vectors, labels, metric, groups).search(vectors, 4, wanted=labels, left_out=groups)
    matrix = np.where(groups == groups[:, None], np.inf, naive.distances(values, values, metric))
    np.testing.assert_equal(tuple(found), naive.search(matrix, labels, 4, 2, labels))
    assert {packed for packed, _ in asked} == {len(set(zip(drawn, labels, strict=True)))}
    assert sum(count for _, count in asked) < (50 if by_group else 180)


@pytest.mark.skipif(SHAPE.add_bytes is None, reason="this CPU has no byte tile")
def test_only_dominant_dimensions_stay_float32():
    values = np.random.default_rng(0).normal(size=(500, 100))
    for dominant in [], [3, 40, 41, 99]:
        values[:, dominant] *= 50
        block = index.Index(Vectors.checked(values, ""), np.arange(500) % 2, "l2").pack(slice(0, 500))
        assert block.frame.floats.tolist() == dominant


@pytest.mark.parametrize("seed", range(6))
def test_csls_leaves_out_groups_too(seed):
    references, _, queries, random = case("plain", seed)
    groups, left_out = left_out_groups(len(references), len(queries), random)
    radii, matrix = random.random(len(references)), naive.distances(queries, references, "l2")
    rows = naive.nearest(np.where(groups == left_out[:, None], np.inf, 2 * matrix - radii), 9)[0]
    found = csls_neighbours(
        Vectors.checked(references, ""), radii, "l2", Vectors.checked(queries, ""), 9, left_out, groups
    )
    np.testing.assert_equal(found, (rows, np.where(rows < 0, np.inf, np.take_along_axis(matrix, rows, axis=1))))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_blocks_and_lanes_merge_to_the_same_result(geometry, metric, monkeypatch):
    references, labels, queries, random = case(geometry, 7, most=600)
    vectors, asked = Vectors.checked(references, ""), Vectors.checked(queries, "")
    wanted = random.choice(labels, len(queries))
    whole = index.Index(vectors, labels, metric).search(asked, 5, leaders=3, wanted=wanted)
    monkeypatch.setattr(index, "_BYTES_WORTH_A_THREAD", 1)
    monkeypatch.setattr(index, "_PRODUCTS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(index, "thread_count", lambda: 64)
    monkeypatch.setattr(index, "_BLOCK_ROWS", 101)
    parts = index.Index(vectors, labels, metric).search(asked, 5, leaders=3, wanted=wanted)
    np.testing.assert_equal(tuple(parts), tuple(whole))
    matrix = naive.distances(queries, references, metric)
    leaders = np.sort([matrix[:, labels == label].min(axis=1) for label in np.unique(labels)], axis=0).T
    np.testing.assert_array_equal(whole.leader_distances[:, : leaders.shape[1]], leaders[:, :3])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_the_class_where_a_scan_starts_changes_nothing(geometry, metric, monkeypatch):
    monkeypatch.setattr(index, "_FEWEST_QUERIES_FOR_HOMES", 1)
    monkeypatch.setattr(index, "_FEWEST_CLASS_ROWS_FOR_HOMES", 0)
    monkeypatch.setattr(index, "_QUERY_BLOCK_ROWS", 8)
    monkeypatch.setattr(index, "_FEWEST_QUERIES_OF_A_HOME", 3)
    monkeypatch.setattr("xnlp_kernels.search.scan._PREVIEWED_SHARE", 2)
    for seed in 8, 9:
        references, labels, queries, random = case(geometry, seed)
        assert_naive(references, labels, queries, metric, 3, random.choice(labels, len(queries)))
        assert_naive(references[:120], labels[:120], None, metric, 10)


@pytest.mark.skipif(SHAPE.add_bytes is None, reason="this CPU has no byte tile")
def test_the_byte_bound_covers_what_rounding_leaves_out_even_when_aligned():
    """Each query points along one reference's rounding error, which is the worst case of the bound."""
    random = np.random.default_rng(0)
    vectors = Vectors.checked(random.normal(size=(COLUMNS, 64)), "")
    block = index.Index(vectors, np.zeros(COLUMNS, np.int64), "l2").pack(slice(0, COLUMNS))
    centre, scale, terms = block.frame.centre, block.frame.scale, block.terms[0]
    turn = hadamard(64) / 8  # its own inverse
    framed = (vectors.values - centre) * scale @ turn
    rounded = np.ascontiguousarray(block.panels[0, :16].T).view(np.int8) * terms[STEP, :, None].astype(float)
    asked = Vectors.checked(centre + 100 * (framed - rounded) @ turn / scale, "")
    queries = pack_queries(block.frame, asked.values, asked.squared_norms, np.full(COLUMNS, -1))
    codes = np.ascontiguousarray(queries.panels.transpose(0, 2, 1)).view(np.uint8).reshape(-1, 64)[:COLUMNS]
    seen = (QUERY_LEVELS + 1.0 - codes) * queries.steps[:COLUMNS, None]
    missed = np.abs((asked.values - centre) * scale @ turn @ framed.T - seen @ rounded.T)
    shares = missed / (-queries.norms[:COLUMNS, None] * terms[ERROR])
    assert 0.4 < shares.max() <= 1


@pytest.mark.skipif(SHAPE.add_bytes is None, reason="this CPU has no byte tile")
@pytest.mark.parametrize(("geometry", "keeps_bytes"), [("plain", True), ("offset", True), ("near copies", False)])
def test_bytes_give_way_to_float32_only_where_they_screen_badly(geometry, keeps_bytes):
    random = np.random.default_rng(0)
    vectors = GEOMETRIES[geometry](random.normal(size=(3020, 64)), random)
    searched = index.Index(Vectors.checked(vectors[20:], ""), np.arange(3000) % 2, "l2")
    nearest = searched.search(Vectors.checked(vectors[:20], ""), 10)
    assert searched._in_bytes == keeps_bytes
    np.testing.assert_array_equal(
        nearest.rows, np.argsort(naive.distances(vectors[:20], vectors[20:], "l2"), kind="stable")[:, :10]
    )


@pytest.mark.skipif(SHAPE.add_bytes is None, reason="this CPU has no byte tile")
def test_one_query_among_many_copies_does_not_cost_the_next_their_bytes():
    vectors = np.random.default_rng(0).normal(size=(11_000, 384))
    vectors[:300] = vectors[0]
    searched = index.Index(Vectors.checked(vectors, ""), np.arange(11_000) % 2, "cos")
    assert searched.search(Vectors.checked(vectors[:1], ""), 3).rows.tolist() == [[0, 1, 2]]
    assert searched._in_bytes


@pytest.mark.parametrize("metric", METRICS)
def test_pairwise_distances_are_the_textbook_ones(metric):
    a, b = np.random.default_rng(0).normal(size=(2, 37, 53))
    np.testing.assert_array_equal(pairwise_distances(a, b, metric), naive.distances(a, b, metric))
    textbook = naive.distances(a, b, metric, total=lambda terms: terms.sum(axis=-1))
    np.testing.assert_allclose(pairwise_distances(a, b, metric), textbook, atol=1e-13)


def test_the_largest_k():
    references, labels, queries, _ = case("plain", 0)
    assert_naive(np.tile(references, (90, 1))[:1100], np.tile(labels, 90)[:1100], queries[:3], "cos", 1024)


@pytest.mark.parametrize(
    ("cpu", "features", "tile"),
    [
        ("skylake-avx512", "+avx512f,+avx512bw,+avx512dq,+avx512vl", "avx512"),
        ("haswell", "+avx,+avx2,+fma", "avx2"),
        ("generic", "", "portable"),
    ],
)
def test_lesser_tiles_are_exact_too(cpu, features, tile):
    if (tiles := ["portable", "avx2", "avx512", "avx512-vnni"]).index(tile) >= tiles.index(SHAPE.name):
        pytest.skip("it is either this CPU's own tile, or beyond it")
    files = [__file__, str(Path(__file__).with_name("test_labelled.py"))]
    words = [*files, "-q", "-p", "no:cacheprovider", "-n0", "--noconftest", "-k", "not lesser"]
    script = f"import pytest, xnlp_kernels.search.tile as tile; print(tile.SHAPE.name); exit(pytest.main({words!r}))"
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_NUM_THREADS": "3"}
    child = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert (child.returncode, child.stdout.split()[0]) == (0, tile), child.stdout + child.stderr
