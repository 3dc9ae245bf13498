"""The headings that people give their columns. The first of each kind outranks the rest."""

import re
import unicodedata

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


def plain(heading: str) -> str:
    """` Review Text ` is `review_text`."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def probability_class(heading: str) -> str | None:
    """`spam` for `prob_spam`."""
    match = re.fullmatch(r"prob[_ -]\s*(.+)", heading.strip(), re.IGNORECASE | re.DOTALL)
    return unicodedata.normalize("NFC", match[1]) if match else None
