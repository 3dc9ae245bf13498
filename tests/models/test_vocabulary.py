import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pytest

from xnlp_tui import XnlpError
from xnlp_tui.core.tokens import tokens_of
from xnlp_tui.models.neural.ragged import training_batches
from xnlp_tui.models.neural.vocabulary import starting_words
from xnlp_tui.models.neural.word_vectors import read_word_vectors

GLOVE = "the 0.5 -1\nParis 2 2\nRain 9 9\nrain 3e-1 4\n. . . 7 7\n雨 5 6\nunused 0 0\n"
EXPECTED = {"the": [0.5, -1], "paris": [2, 2], "rain": [0.3, 4], "雨": [5, 6]}

FILES = {
    "glove.txt": GLOVE.encode(),
    "word2vec.txt": f"7 2\n{GLOVE}".encode(),
    "fasttext.vec": f"7 2\n{GLOVE}".replace("\n", " \n").encode(),
    "windows.txt": f"{GLOVE}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "phrase-first.vec": f"8 2\nthe hague 1 1\n{GLOVE}".encode(),
    "number-first.txt": f"windows 95 1 1\n{GLOVE}".encode(),
    "tabs.tsv": GLOVE.replace(" ", "\t").encode(),
    "glove.txt.gz": gzip.compress(GLOVE.encode()),
    "glove.txt.bz2": bz2.compress(GLOVE.encode()),
    "glove.txt.xz": lzma.compress(GLOVE.encode()),
}


def read(name, contents):
    Path(name).write_bytes(contents)
    return read_word_vectors(Path(name), {*EXPECTED, ".", "absent"})


@pytest.mark.parametrize("name", FILES)
def test_every_text_form_gives_the_same_vectors(name, notices):
    np.testing.assert_equal(read(name, FILES[name]), {word: np.float32(values) for word, values in EXPECTED.items()})
    assert notices == []


def test_a_file_that_holds_less_than_it_announces_is_read_with_a_note(notices):
    assert read("top.vec", f"3000 2\n{GLOVE}".encode()).keys() == EXPECTED.keys()
    assert notices == ["top.vec announces 3,000 words and holds 7; it may be cut short"]


def test_a_zip_of_one_file():
    with zipfile.ZipFile("a.vec.zip", "w") as archive:
        archive.writestr("a.vec", GLOVE)
    assert list(read_word_vectors(Path("a.vec.zip"), {"the"})) == ["the"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"1 2\nthe " + np.float32([0.1, 0.2]).tobytes(), "line 2 is not a word followed by numbers.*binary"),
        (b"the 1 2\nrain 1", "line 2 has 1 number where others have 2"),
        (b"the 1\nrain 1 2\nParis 1 2", "line 1 has 1 number where others have 2"),
        (GLOVE.encode("utf-16"), "as UTF-8 text"),
        (b"", "no line of a word followed by numbers"),
        (b"the,1,2\nrain,1,2", "no line of a word followed by numbers"),
        (b"the nan 2", "NaN"),
        (b"chat 1 2", "no vector for any word"),
    ],
)
def test_refusals(contents, message):
    with pytest.raises(XnlpError, match=message):
        read("vectors.txt", contents)


def test_the_vocabulary_starts_from_the_files_vectors(notices):
    Path("glove.txt").write_text(GLOVE, encoding="utf-8")
    vocabulary, table = starting_words([["rain", "new", "new", "once"]], "glove.txt", np.random.default_rng(0))
    assert vocabulary.numbered([["new", "rain", "once", "the"], []]).ids.tolist() == [2, 3, 1, 1, 1]
    np.testing.assert_array_equal(table[[0, 3]], np.float32([[0, 0], [0.3, 4]]))
    assert notices[0] == "glove.txt has vectors for 25% of the tokens in the training texts"


@pytest.mark.parametrize(("text", "is_warned"), [("the rain again", False), ("雨が降った", True)])
def test_vectors_that_cover_little_get_a_warning(notices, text, is_warned):
    Path("glove.txt").write_text(GLOVE, encoding="utf-8")
    starting_words([tokens_of(text)], "glove.txt", np.random.default_rng(0))
    assert any("language" in each for each in notices) == is_warned


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I DON’T, does n't", "i do n't does n't"),
        ("<pad> café_au 3.5 😀!", "pad café au 3 5 😀"),
        ("売上がUPした", "売 上 が up し た"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_tokens(text, tokens):
    assert tokens_of(text) == tokens.split()


def test_batches_hold_each_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 400, 3000)
    batches = training_batches(lengths, 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(3000))
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.1 * lengths.sum()
