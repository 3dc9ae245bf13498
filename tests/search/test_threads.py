import os
import subprocess
import sys

import pytest

from xnlp_tui.search import threads


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "2000000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_threads_keep_within_a_container_s_quota(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert threads.thread_count.__wrapped__() == expected


SHARED = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from xnlp_tui import Reference
random = np.random.default_rng(0)
vectors = random.normal(size=(3, 64))[random.integers(3, size=3600)] + 1e-6 * random.normal(size=(3600, 64))
asked = [vectors[start : start + count] for start in range(3000, 3400, 50) for count in (1, 200)]
shared, alone = (Reference(vectors[:3000], np.arange(3000) % 3, "l2") for _ in range(2))

def agrees(some):
    return np.array_equal(shared.score(asked[some]).neighbours, expected[some])

def all_agree():
    with ThreadPoolExecutor(8) as pool:
        return all(pool.map(agrees, range(len(asked))))

expected = [alone.score(some).neighbours for some in asked]
sys.setswitchinterval(1e-5)
assert all_agree()
if not os.fork():
    os._exit(not all_agree())
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_one_index_serves_eight_threads_and_a_fork():
    """Near copies make it pack, give up its bytes and pack again while the others search."""
    subprocess.run([sys.executable, "-c", SHARED], env=os.environ | {"NUMBA_NUM_THREADS": "2"}, check=True, timeout=300)
