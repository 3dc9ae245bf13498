"""The headings that people give their columns. The first of each kind outranks the rest."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

USUAL = {
    "text": [
        *("text", "texts", "sentence", "utterance", "content", "body", "message", "review", "comment", "document"),
        *("tweet", "query", "question", "description", "title", "headline", "abstract", "input", "prompt", "phrase"),
        *("review_text", "comment_text", "sms", "テキスト", "本文", "文章", "文"),
    ],
    "label": [
        *("label", "labels", "category", "intent", "class", "target", "sentiment", "topic", "tag", "gold", "y"),
        *("true_label", "gold_label", "y_true", "label_text", "label_name", "class_name", "ラベル", "カテゴリ", "分類"),
    ],
    "predicted": ["predicted", "prediction", "pred", "predicted_label", "pred_label", "y_pred", "predictions"],
    "vector": ["vector", "vectors", "embedding", "embeddings"],
    "id": ["id"],
}

ROLES = {heading: role for role, headings in USUAL.items() for heading in headings}

# These count only where no usual heading has the role.
TRUTH = (
    *("true_label", "gold_label", "y_true", "gold", "truth", "ground_truth", "true", "actual", "actual_label"),
    *("expected", "expected_label", "human_label", "true_labels", "gold_labels", "true_class", "true_intent"),
    *("annotation", "annotations", "label.responses"),
)
PLURAL = "tags", "categories", "intents", "topics", "classes", "cats"
RARER = {"label": (*TRUTH, *PLURAL)}

# These are patterns of plain headings, and count only where the cells bear them out.
PREDICTION = re.compile(
    r"(?!is_|has_)((.*[_.])?(pred|preds|predict|predicted|predictions?|suggested|guess)([_.].*)?|predicted.+|y_?hat"
    r"|y_?pred.*|prediction\(.+\)|scored_labels?|.+\.suggestion|(.*[_.])?(llm|gpt[^_]*)([_.].*)?"
    r"|(.*[_.])?model[_.](label|class|intent|answer|output|response|result)s?)"
)
ANNOTATOR = re.compile(r"(.*[_.])?(annotator|rater|human|original|orig|old|previous)([_.\d].*)?")
ANSWER = re.compile(r"(.*[_.])?(answer|response|output|completion|result|content)s?")
MODEL = re.compile(r"(.*[_.])?(model|suggestions?)([_.].*)?")  # may also head labels: `car_model`, `is_suggestion`
OTHER_LABEL = re.compile(r".+_label|label\.\d")  # pandas numbers a repeated heading
CONFIDENCE = re.compile(r"(.*[_.])?(confidence|conf|certainty|log_?prob)(_(score|level|pct|percent))?_?(\(?%\)?)?")
PROBABILITY = re.compile(r"(.*[_.])?(prob|proba|probability)|p")
OWN_PROBABILITY = re.compile(r"((y|pred|predicted|prediction|model|label|class|pos|positive)[_.])?(proba?|probability)")
SCORE = re.compile(r"((y|pred|predicted|prediction|model|label|top|max|.*suggestion)[_.])?score")
PROBABILITIES = re.compile(r"(.*[_.])?(probs?|probas?|probability|probabilities|scores|cats|softmax)")
LOGITS = re.compile(r"(.*[_.])?logits?([_.].*|\d+)?")
SECOND_TEXT = re.compile(r"(text|sentence|question|sent)_?(2|b|pair)|hypothesis|premise|passage|context")
DIMENSION = re.compile(r"(emb|embed|embedding|dim|vec|vector)s?[_.]?")

_WORD = r"(?:pred(?:icted|iction|ict)?[_ .-])?(?:probabilities|probability|probas?|probs?|scores?|confidence|conf)"
_OF_CLASS = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        rf"(?:.*?[_ .-])??{_WORD}(?:[_ .:-]+|(?=\d))(?:class[_ ])?(.+)",
        rf"(.+?)[_ .-]+{_WORD}",
        rf"(?:p|pr|{_WORD}) ?[(\[](?:.*=)?(.+)[)\]]",
        r"\.?(?:p|pred|predicted|prediction|cats)(?:[_ .-]+|(?=\d))(.+)",
        r"(.+?)[_ .-]+(?:pred|predicted|prediction)",
        r"[^_]+_(.+)_prediction",  # after the heading of the labels
        r"(.+)",
    )
]


def plain(heading: str) -> str:
    """` Review Text ` is `review_text`."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def probability_class(heading: str) -> str | None:
    """`spam` for `prob_spam`, the one form that needs no class to bear it out."""
    match = re.fullmatch(r"prob[_ -]\s*(.+)", heading.strip(), re.IGNORECASE | re.DOTALL)
    return unicodedata.normalize("NFC", match[1]) if match else None


def class_readings(heading: str) -> Iterator[tuple[str, str]]:
    """Each way in which a heading may name a class, as its form and the class: `p_*` and `spam` for `p_spam`."""
    for pattern in _OF_CLASS:
        if match := pattern.fullmatch(heading):
            yield (
                plain(f"{heading[: match.start(1)]}*{heading[match.end(1) :]}"),
                unicodedata.normalize("NFC", match[1]),
            )


def is_picked(headings: Iterable[str]) -> bool:
    """Whether these are the headings of a file from `pick`, which may have lost or moved a column since."""
    found = set(map(plain, headings))
    return "label" in found and len(found & {"suggested", "row", "weight"}) > 1
