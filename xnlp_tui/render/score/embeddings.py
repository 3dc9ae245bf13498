"""Stored vectors: their shapes and norms, one vector, and the map of the classes."""

from collections.abc import Sequence

import numpy as np

from xnlp_kernels.arrays import Bool, Float32
from xnlp_tui.evaluation.class_map import ClassMap, StoredVectors
from xnlp_tui.render.parts.chart import Axis, Chart, Point, Series
from xnlp_tui.render.parts.numbers import distance, size
from xnlp_tui.render.parts.sheet import Column, number

STORED_COLUMNS: list[Column[StoredVectors]] = [
    Column("View", lambda row: row.view),
    Column("Split", lambda row: row.split),
    number("Shape", lambda row: row.shape, lambda shape: f"{shape[0]:,} × {shape[1]:,}"),
    number("Size", lambda row: 4 * row.shape[0] * row.shape[1], size),
    number("Least norm", lambda row: row.norms.least, distance),
    number("Median", lambda row: row.norms.median, distance),
    number("Most", lambda row: row.norms.most, distance),
]


def describe_vector(row: int | None, values: Float32) -> str:
    return f"Row {row}: norm {distance(float(np.linalg.norm(values.astype(np.float64))))} · Enter lists the values"


def vector(values: Float32, height: int) -> Chart:
    x = Axis("dimension", "{:.0f}".format)
    return Chart([Series("", list(enumerate(values.tolist())))], x, Axis("", "{:.2g}".format), height)


def centre_columns(names: Sequence[str]) -> list[Column[int]]:
    return [Column("Class", names.__getitem__)]


def distance_columns(names: Sequence[str]) -> list[Column[tuple[int, float]]]:
    return [Column("Nearest", lambda pair: names[pair[0]]), number("Distance", lambda pair: pair[1], distance)]


def class_map(mapped: ClassMap, code: int, height: int) -> Chart:
    def points(chosen: Bool) -> list[Point]:
        return [(x, y) for x, y in mapped.points[chosen].tolist()]

    classes, nearest = mapped.point_classes, mapped.nearest(code)[0][0]
    series = [
        Series("other", points(classes != code), "dim", "·"),
        Series("nearest", points(classes == nearest), "yellow", "x"),
        Series("selected", points(classes == code), "bold cyan", "●"),
    ]
    return Chart(series, Axis(f"t-SNE of {len(classes):,} references", lambda _: ""), Axis("", lambda _: ""), height)
