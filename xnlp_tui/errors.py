"""The one exception that xnlp raises on purpose, and the wording that its messages share."""

from collections.abc import Collection
from itertools import islice


class XnlpError(Exception):
    """Input was refused. The message is one line that names the place, the cause and the way out."""


def listing(items: Collection[object], most: int = 5) -> str:
    """`'a', 'b' and 7 more`. Text is quoted, with its control characters escaped, and cut if it is long."""
    shown = [quoted(item) if isinstance(item, str) else str(item) for item in islice(items, most)]
    return ", ".join(shown) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def quoted(text: str) -> str:
    return repr(str(text) if len(text) <= 60 else text[:59] + "…")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def describe(error: BaseException) -> str:
    """One line for a refusal, or for a fault of the system."""
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, or use fewer rows"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
