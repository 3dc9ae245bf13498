"""Finding a file: by completion as one types, or by browsing."""

import os
from collections.abc import Callable
from pathlib import Path

from textual.app import App
from textual.suggester import Suggester

from xnlp_tui.core.errors import XnlpError, describe
from xnlp_tui.core.files import check_input
from xnlp_tui.core.labels import natural_order
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.choice import Choice
from xnlp_tui.tui.dialogs.prompt import Prompt, typed_path


def _entries(folder: Path) -> list[str]:
    """Folders first, each with a slash."""
    names = [entry.name + "/" * entry.is_dir() for entry in os.scandir(folder) if not entry.name.startswith(".")]
    return sorted(names, key=lambda name: (not name.endswith("/"), natural_order(name)))


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            names = _entries(typed_path(folder + slash))
        except OSError:
            return None
        return next((folder + slash + name for name in names if name.startswith(start) and name.isprintable()), None)


def ask_for_file(
    app: App[None],
    title: str,
    then: Callable[[Path], object],
    value: Path | None = None,
    hint: str = "→ completes a name",
) -> None:
    def existing(text: str) -> Path:
        if not text.strip():
            raise XnlpError("name a file")
        check_input(typed_path(text))
        return typed_path(text)

    app.push_screen(Prompt(title, existing, then, str(value or ""), hint, PathSuggester()))


def pick_file(app: App[None], folder: Path, then: Callable[[Path], None]) -> None:
    def chosen(name: str) -> None:
        path = Path(os.path.normpath(folder / name))
        pick_file(app, path, then) if name.endswith("/") else then(path)

    try:
        app.push_screen(
            Choice(
                f"Files in {ascii(str(folder))[1:-1]}", [(name, name) for name in ["../", *_entries(folder)]], chosen
            )
        )
    except OSError as error:
        work.complain(app, describe(error))
