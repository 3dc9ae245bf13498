"""The demo's run."""

from xnlp_tui.core.home import home
from xnlp_tui.corpora.demo_texts import write_docstrings
from xnlp_tui.runs.run import Run
from xnlp_tui.training.recipe import Recipe
from xnlp_tui.training.run_cache import make_run


def make_demo() -> Run:
    train, test = home("demo", "docstrings.csv"), home("demo", "docstrings_test.csv")
    if not (train.exists() and test.exists()):
        write_docstrings(train, test)
    return make_run(Recipe(train, test=test))
