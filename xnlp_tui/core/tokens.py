"""The tokens that the neural models read, and the weights that explain them."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import regex

from xnlp_kernels.arrays import Bool, Float64

# Scripts that are written without spaces give a token for each character. "n't" stands alone, as it does in GloVe.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WORD = rf"[a-zA-Z0-9[\w--\p{{ASCII}}--{UNSPACED}]]+(?<![nN](?=['’][tT]\b))"
_TOKEN = regex.compile(rf"(?V1){_WORD}|[nN]['’][tT]|{UNSPACED}\p{{M}}*|\p{{So}}")

Span = tuple[int, int]


def token_spans(text: str, most: int | None = None) -> list[Span]:
    """Where the words and emoji are. Punctuation is no token."""
    return [match.span() for match in islice(_TOKEN.finditer(text), most)]


def tokens_of(text: str, most: int | None = None) -> list[str]:
    return [match[0].lower() for match in islice(_TOKEN.finditer(text.replace("’", "'")), most)]


def without(text: str, spans: Iterable[Span]) -> str:
    """The text less these spans, which are in order. It gains no double space, which some tokenizers would read."""
    kept, place = "", 0
    for start, end in spans:
        kept += text[place:start]
        place = end + (kept[-1:] in ("", " ") and text[end : end + 1] == " ")
    return kept + text[place:] if text[place:] else kept.rstrip(" ")


class TokenWeights(NamedTuple):
    """Each array has a value for each span. Weights sum to 1, unless they are all zeros."""

    spans: list[Span]
    known: Bool  # the others are all read as one unknown token
    attention: Float64
    importance: Float64  # |w_t . d(logit margin)/dw_t|, with attention held constant
    total_importance: Float64  # the same, with the gradient flowing through attention too
