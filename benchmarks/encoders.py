"""A pretrained encoder in xnlp against sentence-transformers' own `encode` at its best batch size.

    python benchmarks/encoders.py train.jsonl.gz [--model NAME] [--texts 2000] [--memory]

Neither uses a cache. With --memory, each instead encodes a quarter of the texts and then all, in fresh processes.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from measure import command_line, interleaved, machine, process
from xnlp_kernels.arrays import Float32
from xnlp_tui.core.rows import Reading
from xnlp_tui.data.reader import read_rows
from xnlp_tui.models.pretrained.model import PretrainedModel
from xnlp_tui.models.pretrained.source import find_source

Encoder = Callable[[Sequence[str]], Float32]


def ours(name: str) -> Encoder:
    return PretrainedModel(find_source(name), 0, 0, "cpu", cache=False).outputs


def theirs(name: str) -> Encoder:
    return SentenceTransformer(name, device="cpu").encode


ENCODERS = {"xnlp": ours, "sentence-transformers": theirs}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--texts", type=int, default=2000)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32, 128])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--only", choices=ENCODERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    distinct = list(dict.fromkeys(read_rows(arguments.file, Reading()).texts))  # xnlp would encode a repeat only once
    texts = [distinct[row] for row in np.random.default_rng(0).permutation(len(distinct))[: arguments.texts]]
    if arguments.only:
        ENCODERS[arguments.only](arguments.model)(texts)
        return
    print(f"{len(texts):,} texts of {np.mean(list(map(len, texts))):,.0f} characters, {arguments.model}, {machine()}")
    if arguments.memory:
        for name, count in ((name, count) for name in ENCODERS for count in (len(texts) // 4, len(texts))):
            cost = process(__file__, arguments.file, "--model", arguments.model, "--texts", count, "--only", name)
            print(f"{name}, {count:,} texts: {cost}")
        return
    encode, peer = ours(arguments.model), theirs(arguments.model)
    np.testing.assert_allclose(encode(texts[:16]), peer(texts[:16]), atol=1e-4)
    peers = {f"batches of {size}": partial(peer, texts, batch_size=size) for size in arguments.batch_sizes}
    times = interleaved({"xnlp": partial(encode, texts), **peers}, arguments.rounds)
    print(*(f"{name} {each:.2f} s," for name, each in times.items()), end=" ")
    print(f"{min(map(times.get, peers)) / times['xnlp']:.2f}×")


if __name__ == "__main__":
    main()
