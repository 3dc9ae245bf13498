"""Fits and loads any model by name. Each one's libraries load only when it is used."""

from pathlib import Path
from typing import Any

from xnlp_tui.models.options import Options
from xnlp_tui.models.protocol import Examples, Fitted, Model


def check_device(device: str) -> None:
    if device != "cpu":
        from xnlp_tui.models.neural.network import find_device

        find_device(device)


def fit_model(options: Options, examples: Examples, dev: Examples, checkpoint: Path, device: str) -> Fitted:
    if options.model == "ngram":
        from xnlp_tui.models import ngram

        return ngram.fit(examples, options.seed)
    from xnlp_tui.models.neural import model as neural

    model, curve = neural.fit(options, examples, dev, checkpoint, device)
    return Fitted(model, model.encode(examples.texts), curve)


def load_model(kind: str, weights: dict[str, Any], device: str) -> Model:
    if kind == "ngram":
        from xnlp_tui.models import ngram

        return ngram.load(weights)
    from xnlp_tui.models.neural import model as neural

    return neural.load(kind, weights, device)
