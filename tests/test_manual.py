"""The manual's offline examples run as they are written, and its links and its reference are current."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from samples import corpus, write_csv

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}


def examples(name):
    return re.findall(r"^```(sh|python)\n(.*?)^```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", list(filter(examples, PAGES)))
def test_a_pages_examples_run_in_order(xnlp, name):
    for seed, file in enumerate(("train.csv", "test.csv")):
        write_csv(Path(file), corpus(600, seed, noise=0.1))
    variables, environment = {}, os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in examples(name):
        if language == "python":
            exec(code, variables)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("xnlp "):
                words = shlex.split(line, comments=True)[1:]
                printed = xnlp(*(words[:-2] if ">" in words else words)).out
                assert printed
                if ">" in words:
                    Path(words[-1]).write_text(printed, encoding="utf-8")
            else:
                assert subprocess.check_output(line, shell=True, env=environment)


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_links_lead_somewhere(name):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text(encoding="utf-8")):
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_of_commands_is_current():
    made = runpy.run_path(str(ROOT / "docs/scripts/cli_reference.py"))["page"]()
    assert made == PAGES["docs/cli.md"].read_text(encoding="utf-8")


def test_the_version_and_shell_completion(xnlp):
    assert re.fullmatch(r"xnlp, version \d+\.\d+\.\d+\n", xnlp("--version").out)
    typed = {"_XNLP_COMPLETE": "bash_complete", "COMP_WORDS": "xnlp score run.h5 --metric d", "COMP_CWORD": "4"}
    assert xnlp.process(env=os.environ | typed).out == "plain,dot\n"
