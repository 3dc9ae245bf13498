import numpy as np
import pytest

from samples import HOSTILE, corpus
from xnlp_store.format import Strings
from xnlp_tui.explanation import similar
from xnlp_tui.explanation.similar import SimilarTexts

TEXTS = [
    "What is the covariance of the sum?",
    "The Fourier transform of the signal is what?",
    "What is the mean of the sum?",
    "“FOURIER” series",
    "Почему не работает моя КАРТА?",
    "カードをなくしました",
    "ドーカは地名です",
    "新しいiPhoneを買いました",
    "บัตรของฉันหาย",
    "great👍👍",
]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("the fourier transform", [1, 3]),
        ("где карта", [4]),
        ("カードはどこ", [5]),
        ("iphone", [7]),
        ("บัตรหาย", [8]),
        ("👍", [9]),
    ],
)
def test_texts_that_share_rare_words_come_first_in_any_script(text, first):
    assert SimilarTexts(TEXTS).of(text)[: len(first)] == first


@pytest.mark.parametrize("text", ["", "?!", "four", "variance", "猫"])
def test_nothing_is_found_where_no_whole_word_is_shared(text):
    assert SimilarTexts(TEXTS).of(text) == SimilarTexts([]).of(text) == []


def test_a_word_that_every_text_has_is_no_likeness():
    assert SimilarTexts([f"the row{number}" for number in range(50)]).of("the end") == []


def test_copies_count_once_and_are_skipped_together():
    texts = ["lost my card", "Lost my card!"] * 100 + ["my card was stolen", "lost parcel"] + ["rain"] * 200
    assert sorted(SimilarTexts(texts).of("lost card stolen parcel", 5)) == [0, 200, 201]
    assert SimilarTexts(texts).of("lost card stolen parcel", 5, skip=7) == [201, 200]


def test_any_text_can_be_asked_about_or_found():
    finder = SimilarTexts(Strings.of([*HOSTILE, "two\nlines"]))
    assert [finder.of(text, 1) for text in [*HOSTILE[:-1], "lines"]] == [[row] for row in [*range(10), 11]]


def test_the_order_is_that_of_a_whole_tf_idf_cosine():
    texts = [text for text, _ in corpus(300)]
    words = sorted({word for text in texts for word in text.split()})

    def counts(text):
        return np.array([text.split().count(word) for word in words])

    rarity = np.log(301 / (0.5 + sum(counts(text) > 0 for text in texts)))

    def vector(text):
        weights = (counts(text) > 0) * (1 + np.log(counts(text).clip(1))) * rarity
        return weights / np.linalg.norm(weights)

    matrix, finder = np.array(list(map(vector, texts))), SimilarTexts(texts)
    for text, _ in corpus(20, seed=1):
        cosines = matrix @ vector(text)
        np.testing.assert_allclose(cosines[finder.of(text)], np.sort(cosines)[:-4:-1])


def test_among_very_many_texts_every_row_is_still_searched_by_its_opening(monkeypatch):
    monkeypatch.setattr(similar, "_MOST_CHARACTERS", 1000)
    monkeypatch.setattr(similar, "_SAMPLED_BYTES", 1000)
    finder = SimilarTexts([f"row{number} " + "filler " * 40 + f"end{number}" for number in range(500)])
    assert (finder.of("row499"), finder.of("end499")) == ([499], [])
