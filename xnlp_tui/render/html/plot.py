"""A chart as SVG."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from xnlp_tui.render.html.markup import part, tones
from xnlp_tui.render.parts.chart import Axis, Chart

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 440, 270, 50, 420, 12, 226
_GUIDE = "·"  # the terminal's mark for a line that only guides the eye


class _Drawn(NamedTuple):
    name: str
    classes: str
    line: str
    dots: list[tuple[float, float, str]]  # each with its tooltip


def plot(chart: Chart) -> Markup:
    points = [point for series in chart.series for point in series.points]
    across, x_ticks = _scale(chart.x, [x for x, _ in points], _LEFT, _RIGHT)
    up, y_ticks = _scale(chart.y, [y for _, y in points], _BOTTOM, _TOP)
    drawn = []
    for series in chart.series:
        spots = [(across(x), up(y), f"{chart.x.show(x)}: {chart.y.show(y)}") for x, y in series.points]
        is_line = series.mark in ("", _GUIDE) and len(spots) > 1
        line = " ".join(f"{x},{y}" for x, y, _ in spots) * is_line
        kind = "guide" if series.mark == _GUIDE else "line" if is_line else "dots"
        drawn.append(_Drawn(series.name, f"{kind} {tones(series.style)}", line, [] if is_line else spots))
    frame = {"width": _WIDTH, "height": _HEIGHT, "left": _LEFT, "right": _RIGHT, "bottom": _BOTTOM}
    return part("plot", chart, drawn, x_ticks, y_ticks, frame)


def _scale(
    axis: Axis, values: Sequence[float], start: int, end: int
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """Where each value lies, and about five round ticks. A free end is moved out to the next of those."""
    low, high = axis.span(values)
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * 6 >= high - low)
    low = math.floor(low / step + 1e-9) * step if axis.low is None else low
    high = math.ceil(high / step - 1e-9) * step if axis.high is None else high

    def place(value: float) -> float:
        return round(start + (value - low) / (high - low) * (end - start), 1)

    ticks = [each * step for each in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    shown = {axis.show(tick): place(tick) for tick in reversed(ticks)}
    return place, [(at, name) for name, at in shown.items()]
