"""Numba's cache may be damaged, stale or unwritable, and the kernels still work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xnlp_kernels

SCRIPT = """
import numpy as np
from xnlp_kernels.search.distance import pairwise
ones, norms, out = np.ones((1, 4), np.float32), np.ones(1), np.empty((1, 1))
pairwise(1, ones, norms, 2 * ones, norms, out)
print(out[0, 0])
"""
POOLED = """
from xnlp_kernels.extra.steps import add
from xnlp_tui.core.events import listening
from xnlp_tui.search import threads
threads._SECONDS_BETWEEN_LOOKS = 0.001
with listening(lambda event: event.task == threads.COMPILING and event.finished and print("compiling")):
    print(threads.run_all(add, [1, 2], threads=2)[0])
"""
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}


@pytest.fixture
def kernels(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(xnlp_kernels.__file__).parent, tmp_path / "xnlp_kernels", ignore=ignored)


def distance(**variables):
    return float(subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], env=ENVIRONMENT | variables))


def test_a_truncated_cache_and_a_changed_callee(kernels):
    assert distance() == 2
    for pattern in "*.nbc", "*.nbi":
        (cached,) = kernels.glob(f"search/__pycache__/{pattern}")
        cached.write_bytes(cached.read_bytes()[:40])
        assert distance() == 2
    metrics = kernels / "search/metrics.py"
    metrics.write_text(metrics.read_text().replace("COS, L2, DOT =", "COS, DOT, L2 ="))
    assert distance() == -8


def test_each_kind_of_cpu_has_files_of_its_own(kernels):
    assert distance() == distance(NUMBA_CPU_NAME="generic") == 2
    assert len(list(kernels.glob("search/__pycache__/*.nbi"))) == 2


def test_nowhere_to_write(kernels):
    (kernels / "search/__pycache__").touch()  # a file in the folder's place stops even root
    assert distance(HOME="/dev/null", XDG_CACHE_HOME="/dev/null") == 2


def test_compiling_is_announced_even_from_a_pool_and_each_folder_has_its_own_cache(kernels):
    (kernels / "extra").mkdir()
    (kernels / "extra/constants.py").write_text("ONE = 1\n")
    (kernels / "extra/steps.py").write_text(
        "from xnlp_kernels.extra.constants import ONE\nfrom xnlp_kernels.jit import kernel\n"
        "@kernel\ndef add(x): return x + ONE\n"
    )

    def run():
        return subprocess.check_output([sys.executable, "-B", "-c", POOLED], env=ENVIRONMENT, text=True).split()

    assert run() == ["compiling", "2"]
    (kernels / "search/metrics.py").write_text("")
    assert run() == ["2"]
    (kernels / "extra/constants.py").write_text("ONE = 10\n")
    assert run() == ["compiling", "11"]


def test_a_cached_kernel_loads_nothing_that_only_compiling_needs():
    script = SCRIPT + "import sys; print('scipy.linalg' in sys.modules)"
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert outputs[1].split() == ["2.0", "False"]
