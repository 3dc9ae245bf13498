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
from xnlp_kernels.distance import pairwise
ones, norms, out = np.ones((1, 4), np.float32), np.ones(1), np.empty((1, 1))
pairwise(1, ones, norms, 2 * ones, norms, out)
print(out[0, 0])
"""


@pytest.fixture
def kernels(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(xnlp_kernels.__file__).parent, tmp_path / "xnlp_kernels", ignore=ignored)


def distance(**variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    return float(subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], env=environment))


def test_a_truncated_cache_and_a_changed_callee(kernels):
    assert distance() == 2
    for pattern in "*.nbc", "*.nbi":
        (cached,) = kernels.glob(f"__pycache__/{pattern}")
        cached.write_bytes(cached.read_bytes()[:40])
        assert distance() == 2
    metrics = kernels / "metrics.py"
    metrics.write_text(metrics.read_text().replace("COS, L2, DOT =", "COS, DOT, L2 ="))
    assert distance() == -8


def test_nowhere_to_write(kernels):
    (kernels / "__pycache__").touch()  # a file in the folder's place stops even root
    assert distance(HOME="/dev/null", XDG_CACHE_HOME="/dev/null") == 2
