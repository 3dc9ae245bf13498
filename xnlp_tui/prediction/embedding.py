"""Rows to vectors, by a model or as they came."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.rows import Rows
from xnlp_tui.core.spool import Spool
from xnlp_tui.models.agreement import Attentive, measure_agreement
from xnlp_tui.models.protocol import Model
from xnlp_tui.runs.split import Embedded, Tokens
from xnlp_tui.search.checks import check_widths

_TEXTS_AT_ONCE = 20_000


def texts_of(rows: Rows) -> Sequence[str]:
    if rows.texts is None:
        raise XnlpError(f"{rows.source} has vectors but no texts for a model to read; `xnlp import` takes vectors")
    return rows.texts


def imported(rows: Rows, references: str, width: int | None) -> Embedded:
    if rows.vectors is None:
        raise XnlpError(
            f"{rows.source} has no vectors, and an imported run has no model to make them; "
            "give an .npz file of vectors, or use `xnlp train` on texts"
        )
    check_widths(rows.source, rows.vectors.shape[1], references, width or rows.vectors.shape[1])
    return Embedded(rows.vectors)


def embedded(rows: Rows, model: Model, with_tokens: bool) -> Embedded:
    """`with_tokens` adds the attention of a model that has any, and how far that agrees with the gradient."""
    texts = texts_of(rows)
    if not (with_tokens and isinstance(model, Attentive)):
        return _encoded(texts, model)
    weighed = model.weigh(texts)
    tokens = Tokens(
        np.cumsum([0, *(len(text.spans) for text in weighed)]),
        np.array([span for text in weighed for span in text.spans], np.int64).reshape(-1, 2),
        np.concatenate([text.attention for text in weighed], dtype=np.float32),
        np.concatenate([text.importance for text in weighed], dtype=np.float32),
        np.concatenate([text.known for text in weighed], dtype=np.uint8),
    )
    return _encoded(texts, model)._replace(tokens=tokens, agreement=measure_agreement(model, texts, weighed))


def _encoded(texts: Sequence[str], model: Model) -> Embedded:
    if len(texts) <= _TEXTS_AT_ONCE:
        return Embedded(*model.encode(texts))
    spools = defaultdict[str, Spool](Spool)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        for name, array in model.encode(texts[start : start + _TEXTS_AT_ONCE])._asdict().items():
            if array is not None:
                spools[name].add(array)
    arrays: dict[str, Any] = {name: spool.whole() for name, spool in spools.items()}
    return Embedded(**arrays)
