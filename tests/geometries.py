"""Seeded vectors whose geometry is chosen to defeat a screen, and the check of an index on them."""

import numpy as np

import naive
from xnlp_tui.search.vectors import Vectors

GEOMETRIES = {
    "plain": lambda x, random: x,
    "offset": lambda x, random: x + 1e4,
    "near copies": lambda x, random: x[random.integers(3, size=len(x))] + 1e-6 * x,
    "copies": lambda x, random: x[random.integers(5, size=len(x))],
    "unequal columns": lambda x, random: x * 10.0 ** random.uniform(-6, 6, x.shape[1]),
    "unequal rows": lambda x, random: x * 10.0 ** random.uniform(-18, 18, (len(x), 1)),
    "lattice": lambda x, random: np.round(x),
    "sparse with zeros": lambda x, random: x * (random.random(x.shape) < 0.04),
    "tiny": lambda x, random: x * 1e-40,
    "huge": lambda x, random: x * 1e37,
    "far clusters": lambda x, random: x + 1e5 * random.choice([-1, 1], (len(x), 1)),
    "one ray": lambda x, random: x[:1] * random.uniform(0.5, 2, (len(x), 1)),
    # One large column sets the step of the bytes, and the rest all round the same way.
    "aligned rounding": lambda x, random: (
        np.hstack([np.full((len(x), 1), 127), np.round(x[:, 1:]) + 0.49]) * random.choice([-1, 1], (len(x), 1))
    ),
    "a few large columns": lambda x, random: x * np.where(random.random(x.shape[1]) < 0.1, 30, 1),
    # Every byte is at its limit, and near vectors agree in sign, so sums of 16 bits are as large as they can be.
    "signs": lambda x, random: np.sign(x[:1] + 0.1 * x) * random.choice([-1, 0, 1], (len(x), 1)) + 0.01 * x,
    # As the default model's: a large value in one of a few columns, which alone rules out most pairs.
    "class scores": lambda x, random: 0.03 * x + (random.integers(6, size=(len(x), 1)) == np.arange(x.shape[1])),
    "one large value": lambda x, random: 0.03 * x + (x == x.max(axis=1, keepdims=True)),
}


def case(geometry, seed, most=300):
    random = np.random.default_rng([seed, list(GEOMETRIES).index(geometry)])
    count, asked = int(random.integers(12, most)), int(random.integers(1, 40))
    vectors = GEOMETRIES[geometry](random.normal(size=(count + asked, random.choice([1, 3, 17, 32, 45, 130]))), random)
    labels = np.concatenate([[0, 1], random.integers(random.choice([2, 5, 60]), size=count - 2)])
    return vectors[:count].astype(np.float32), labels, vectors[count:].astype(np.float32), random


def left_out_groups(count, asked, random):
    """Each reference's group, and each query's. One group holds all but a few, and some queries leave out nothing."""
    drawn = random.integers(count // 2, size=count) * (random.random(count) < random.choice([5 / count, 0.5, 1]))
    groups = (drawn[:, None] == drawn).argmax(axis=1)
    return groups, np.where(random.random(asked) < 0.2, -1, random.choice(groups, asked))


def assert_exact(make_index, geometry, metric, seed=3):
    references, labels, queries, random = case(geometry, seed, most=400)
    groups, left_out = left_out_groups(len(references), len(queries), random)
    wanted = random.integers(labels.max() + 2, size=len(queries))
    index = make_index(Vectors.checked(references, ""), labels, metric, groups=groups)
    matrix = np.where(groups == left_out[:, None], np.inf, naive.distances(queries, references, metric))
    for some in slice(None), slice(1):
        found = index.search(
            Vectors.checked(queries[some], ""), 7, leaders=3, wanted=wanted[some], left_out=left_out[some]
        )
        np.testing.assert_equal(tuple(found), naive.search(matrix[some], labels, 7, 3, wanted[some]))
