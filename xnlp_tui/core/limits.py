"""The stated limits. Each is far above what real data needs, and input past one is refused before it is held."""

from numbers import Integral

from xnlp_tui.core.errors import XnlpError

MOST_DIMENSIONS = 65_536
MOST_NEIGHBOURS = 1_024
MOST_CLASSES = 20_000
MOST_LABEL_DECISIONS = 50_000_000  # rows times labels, scored at once, where a row may have several
LONGEST_TEXT = 10_000_000  # characters
LONGEST_LABEL = 1_000
DEEPEST_JSON = 64
MOST_EXPANSION, ANY_EXPANSION_UP_TO = 500, 16_000_000  # real text expands 3 to 20 times; bytes


def check_expansion(source: object, expanded: int, compressed: int, free: int = ANY_EXPANSION_UP_TO) -> None:
    if expanded > max(free, MOST_EXPANSION * compressed):
        raise XnlpError(f"{source} expands past the limit of {MOST_EXPANSION} times its size; decompress it yourself")


def check_k(k: object) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= MOST_NEIGHBOURS:
        raise XnlpError(f"k must be a whole number from 1 to the limit of {MOST_NEIGHBOURS:,}, not {k!r}")
