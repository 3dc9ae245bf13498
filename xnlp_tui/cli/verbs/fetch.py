from pathlib import Path

import click

from xnlp_tui.cli import flags
from xnlp_tui.core.home import home
from xnlp_tui.corpora.sources import SOURCES


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, type=flags.choice(*SOURCES))
@flags.data_folder
@click.option("--force", is_flag=True, help="Download it again, though it is here.")
def fetch(names: tuple[str, ...], data: Path | None, force: bool) -> None:
    """Download public corpora or word vectors, and print where they are.

    NAME is 20news, sst2, imdb, agnews, banking77 or glove (862 MB).
    """
    from xnlp_tui.corpora import download as fetching

    for name in names:
        print(*fetching.fetch(name, data or home("data"), force), sep="\n")
