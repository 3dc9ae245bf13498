"""The ways to predict with a confidence, side by side."""

from rich.console import Group
from rich.text import Text

from xnlp_tui.evaluation.figures import MethodFigures
from xnlp_tui.render.numbers import DASH, percent, thousandths
from xnlp_tui.render.sheet import Column, Printed, heading, number
from xnlp_tui.render.text import inert


def _interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(thousandths, ends)) if ends else DASH


METHOD_COLUMNS: list[Column[MethodFigures]] = [
    Column("", lambda row: row.chosen, lambda chosen: Text("*" * chosen, "bold green"), whole=True),
    Column("Method", lambda row: row.name),
    number("Accuracy", lambda row: row.accuracy, percent),
    number("AURC", lambda row: row.aurc, thousandths),
    number("95% interval", lambda row: row.aurc_interval, _interval),
    number("E-AURC", lambda row: row.e_aurc, thousandths),
]


def compared(methods: list[MethodFigures]) -> Group:
    is_fitted = any(method.name == "fusion" for method in methods)
    chosen = Text(
        "* chosen on the dev rows" if is_fitted else "* the default: there are no dev rows to choose on", "dim"
    )
    return Group(
        heading("Methods", "areas ×1000; lower is better"), Printed(METHOD_COLUMNS, methods), chosen, *_upsets(methods)
    )


def _upsets(methods: list[MethodFigures]) -> list[Text]:
    """The views whose own probability ranks errors better than any Trust Score of theirs."""
    areas, lines = {method.name: method.aurc for method in methods if method.aurc is not None}, []
    for name, softmax in areas.items():
        view, _, kind = name.rpartition("/")
        trust = min(areas.get(f"{view}/{each}-trust", 1.0) for each in ("vote", "classifier"))
        if kind == "probability" and softmax < trust:
            figures = f"AURC {thousandths(softmax)} against {thousandths(trust)}"
            lines.append(inert(f"Plain softmax beats Trust Score in {view}: {figures}."))
    return lines
