"""Asks for one line, and shows a mistake beside it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, Static

from xnlp_tui.core.errors import EXPECTED, XnlpError, describe
from xnlp_tui.core.files import check_output
from xnlp_tui.render.parts.text import inert
from xnlp_tui.tui.widgets.line_input import LineInput

Value = TypeVar("Value")


class Dialog(ModalScreen[None]):
    BINDINGS = [Binding("escape,q", "dismiss", "Close")]


class Prompt(Dialog, Generic[Value]):
    def __init__(
        self,
        title: str,
        parse: Callable[[str], Value],
        then: Callable[[Value], object],
        value: str = "",
        hint: str = "",
        suggester: Suggester | None = None,
    ) -> None:
        super().__init__()
        self._question, self._parse, self._then, self._value, self._hint = title, parse, then, value, hint
        self._suggester = suggester

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = inert(self._question), "Enter accepts · Esc closes"
            yield LineInput(self._value, suggester=self._suggester)
            yield Static(inert(self._hint, "dim"))

    def on_input_submitted(self, message: Input.Submitted) -> None:
        try:
            value = self._parse(message.value)
        except EXPECTED as error:
            self.query_one(Static).update(inert(f"✗ {describe(error)}", "red"))
        else:
            self.dismiss()
            self._then(value)


def new_file(text: str) -> Path:
    path = typed_path(text)
    if path.exists():
        raise XnlpError(f"{path} already exists; choose another name")
    check_output(path, force=False, inputs=[])
    return path


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111 - Path.expanduser raises on an unknown ~name
