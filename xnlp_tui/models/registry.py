"""Fits and loads any model by name. Each one's libraries load only when it is used."""

from pathlib import Path
from typing import Any

from xnlp_tui.models.options import MODELS, Options
from xnlp_tui.models.protocol import Examples, Fitted, Model


def fit_model(options: Options, examples: Examples, dev: Examples, checkpoint: Path, device: str) -> Fitted:
    if options.model == "ngram":
        from xnlp_tui.models.ngram import model as ngram

        return ngram.fit(examples, options.seed)
    if options.model not in MODELS:
        from xnlp_tui.models.pretrained import model as pretrained

        return pretrained.fit(options.model, examples, device)
    from xnlp_tui.models.neural import model as neural

    model, curve = neural.fit(options, examples, dev, checkpoint, device)
    return Fitted(model, model.encode(examples.texts), curve)


def load_model(kind: str, weights: dict[str, Any], device: str) -> Model:
    if kind == "ngram":
        from xnlp_tui.models.ngram import model as ngram

        return ngram.load(weights)
    if kind not in MODELS:
        from xnlp_tui.models.pretrained import model as pretrained

        return pretrained.load(weights, device)
    from xnlp_tui.models.neural import model as neural

    return neural.load(kind, weights, device)
