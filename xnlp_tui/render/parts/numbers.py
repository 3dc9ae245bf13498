"""Figures as people read them. An undefined one is a dash."""

import math

DASH = "–"


def fixed(value: float | None, places: int = 3) -> str:
    return DASH if value is None else f"{value:z.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    return DASH if value is None else f"{value:z.{places}%}"


def share(value: float) -> str:
    """A percentage that the user chose, with no more digits than it has."""
    return f"{100 * value:.8g}%"


def thousandths(value: float | None) -> str:
    """AURC and E-AURC, which the paper shows times 1000."""
    return fixed(None if value is None else 1000 * value, 1)


def distance(value: float) -> str:
    if math.isnan(value):
        return DASH
    return fixed(value) if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.1e}"


def size(count: int) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.1f} GB"
    return f"{count / 1e6:.1f} MB" if count >= 1e5 else f"{count / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
