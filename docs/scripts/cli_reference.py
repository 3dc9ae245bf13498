"""Writes docs/cli.md from each verb's `--help`."""

from pathlib import Path

import click

from xnlp_tui.cli.main import main

PAGE = Path(__file__).parents[1] / "cli.md"


def page() -> str:
    root = click.Context(main, info_name="xnlp", terminal_width=100, **main.context_settings)
    parts = [
        "# Commands",
        "<!-- Made by scripts/cli_reference.py. -->",
        f"```text\n{root.get_help()}\n```",
    ]
    for name, verb in main.commands.items():
        parts += [f"## {name}", f"```text\n{click.Context(verb, root, name).get_help()}\n```"]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
