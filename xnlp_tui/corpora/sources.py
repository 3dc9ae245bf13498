"""What `xnlp fetch` can get, and from where. Importing this loads nothing heavy."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from xnlp_tui.corpora import originals


class Download(NamedTuple):
    url: str
    checksum: str


class Source(NamedTuple):
    credit: str
    downloads: list[Download]
    files: list[str]  # what it leaves in its folder
    read: Callable[[Sequence[Path]], originals.Examples] | None  # None where the files are simply unpacked


_AG_NEWS = "https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv"
_BANKING = "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/master/banking_data"
_TRAIN_AND_TEST = ["train.jsonl.gz", "test.jsonl.gz"]

SOURCES = {
    "20news": Source(
        "20 Newsgroups: Ken Lang 1995, split by date by Jason Rennie",
        [
            Download(
                "https://ndownloader.figshare.com/files/5975967",
                "sha256:8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610",
            )
        ],
        _TRAIN_AND_TEST,
        originals.newsgroups,
    ),
    "sst2": Source(
        "Stanford Sentiment Treebank: Socher et al. 2013, on sentences from Pang and Lee 2005",
        [
            Download(
                "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
                "sha256:5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
            )
        ],
        [*_TRAIN_AND_TEST, "dev.jsonl.gz"],
        originals.sentiment_treebank,
    ),
    "imdb": Source(
        "Large Movie Review Dataset: Maas et al. 2011",
        [
            Download(
                "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
                "sha256:c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
            )
        ],
        _TRAIN_AND_TEST,
        originals.imdb,
    ),
    "agnews": Source(
        "AG News: Antonio Gulli; Zhang, Zhao and LeCun 2015. For non-commercial use",
        [
            Download(f"{_AG_NEWS}/train.csv", "md5:b1a00f826fdfbd249f79597b59e1dc12"),
            Download(f"{_AG_NEWS}/test.csv", "md5:d52ea96a97a2d943681189a97654912d"),
        ],
        _TRAIN_AND_TEST,
        originals.ag_news,
    ),
    "banking77": Source(
        "BANKING77: Casanueva et al. 2020 (PolyAI). CC BY 4.0",
        [
            Download(
                f"{_BANKING}/train.csv", "sha256:b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"
            ),
            Download(f"{_BANKING}/test.csv", "sha256:d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"),
        ],
        _TRAIN_AND_TEST,
        originals.banking,
    ),
    "glove": Source(
        "GloVe 6B: Pennington, Socher and Manning 2014. PDDL 1.0",
        [
            Download(
                "https://nlp.stanford.edu/data/glove.6B.zip",
                "sha256:617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
            )
        ],
        [f"glove.6B.{dimensions}d.txt" for dimensions in (50, 100, 200, 300)],
        None,
    ),
}
