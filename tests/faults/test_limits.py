"""Input past a limit is refused by a process that may use only 700 MB and 20 s of CPU."""

import gzip
import os
import resource
import zipfile
from pathlib import Path

import pytest
from numpy.lib import format as npy


def gzipped(head, block, megabytes):
    """A gzip file may hold many members, so one is compressed and repeated."""
    return lambda path: path.write_bytes(gzip.compress(head) + gzip.compress(block * (2**20 // len(block))) * megabytes)


def endless_line(head):
    def write(path):
        with path.open("wb") as file:
            file.write(head + b"x" * 1000)
            file.truncate(4 << 30)  # sparse

    return write


def wide_vectors(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("vectors.npy", "w") as member:
        npy.write_array_header_1_0(member, {"descr": "|i1", "fortran_order": False, "shape": (2, 65_537)})
        member.write(bytes(2 * 65_537))


def swollen_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(40 << 20))


def text(contents):
    return lambda path: path.write_text(contents)


CASES = {
    "text.csv": (text("text,label\n" + "x" * 10_000_001 + ",a\n"), "limit of 10,000,000 characters"),
    "endless.jsonl": (endless_line(b'{"text": "'), "limit of 10,000,000 characters"),
    "endless.json": (endless_line(b'[{"text": "'), "limit of 10,000,000 characters"),
    "one_text.csv.gz": (gzipped(b"text,label\n", b"x", 4000), "limit of 500 times"),
    "blank_lines.jsonl.gz": (gzipped(b'{"text": "x"}', b"\n", 4000), "limit of 500 times"),
    "swollen.xlsx": (swollen_workbook, "limit of 500 times"),
    "deep.json": (text('[{"text": ' + "[" * 5_000_000), "limit of 64 levels"),
    "wide.npz": (wide_vectors, "limit is 65,536"),
    "classes.csv": (text("text,label\n" + "".join(f"a b,c{row}\n" for row in range(20_001))), "limit is 20,000"),
    "label.csv": (text("text,label\nx," + "a" * 1001), "over 1,000 characters"),
}


def capped(xnlp, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    # Each thread of a library reserves memory that it never touches.
    outcome = xnlp.process(*words, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1), outcome.err
    return outcome.err


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit(xnlp, name):
    write, cause = CASES[name]
    write(Path(name))
    assert cause in capped(xnlp, "score", name)
    Path(name).unlink()


def test_k_past_its_limit(xnlp, texts):
    assert "limit of 1,024" in capped(xnlp, "score", texts[0], "-k", 10**12)
