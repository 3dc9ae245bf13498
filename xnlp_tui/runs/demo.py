"""The demo's run."""

from xnlp_tui.data.docstrings import write_docstrings
from xnlp_tui.home import home
from xnlp_tui.runs.making import make_run
from xnlp_tui.runs.recipe import Recipe
from xnlp_tui.runs.run import Run


def make_demo() -> Run:
    train, test = home("demo", "docstrings.csv"), home("demo", "docstrings_test.csv")
    if not (train.exists() and test.exists()):
        write_docstrings(train, test)
    return make_run(Recipe(train, test=test))
