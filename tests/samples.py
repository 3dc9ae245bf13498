"""Small made-up data for tests."""

import csv
import json

import numpy as np

TOPICS = {
    "food": "soup bread butter onion pepper oven recipe dinner spicy baked",
    "sport": "goal match coach league referee stadium keeper season tackle score",
    "weather": "rain storm cloud frost breeze thunder forecast sunny humid snow",
}
FILLER = "the a was very today and with after quite some this that"

HOSTILE = [
    "[/bold] [link=x]a[/]",
    "\x1b[2J\x1b]0;title\x07",
    "\x9b31m \u202egnirts\u2066",
    "<script>alert(1)</script>",
    "=1+1",
    "nul\x00byte",
    "lone \ud83d surrogate",
    "😀😀😀",
    "<pad>",
    "日本語のテキストです",
    "",
]


def corpus(count=90, seed=0, noise=0.15):
    """(text, label) pairs. A share of the words come from the wrong topic."""
    random, names, pairs = np.random.default_rng(seed), list(TOPICS), []
    for row in range(count):
        label = names[row % len(names)]
        topics = [random.choice(names) if random.random() < noise else label for _ in range(random.integers(2, 6))]
        words = [*(random.choice(TOPICS[topic].split()) for topic in topics), *random.choice(FILLER.split(), 3)]
        pairs.append((" ".join(random.permutation(words)), label))
    return pairs


def tagged(count=150, seed=0):
    """Records with a text and its labels, of which there may be several, or none."""
    random, records = np.random.default_rng(seed), []
    for _ in range(count):
        labels = [name for name in TOPICS if random.random() < 0.4]
        said = [name for name in TOPICS if random.random() < (0.93 if name in labels else 0.05)]
        words = [word for name in said for word in random.choice(TOPICS[name].split(), 2)]
        records.append(
            {"text": " ".join(random.permutation([*words, *random.choice(FILLER.split(), 4)])), "labels": labels}
        )
    return records


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_npz(path, vectors, labels=None, **arrays):
    np.savez(path, vectors=vectors, **({} if labels is None else {"labels": labels}), **arrays)
    return path


def blobs(count=60, dimensions=8, classes=3, seed=0, spread=1.0):
    centres = 2 * np.random.default_rng(99).normal(size=(classes, dimensions))
    labels = np.arange(count) % classes
    noise = spread * np.random.default_rng(seed).normal(size=(count, dimensions))
    return (centres[labels] + noise).astype(np.float32), np.array([f"c{label}" for label in labels])


def traffic(days=4, rows=100, new_from=None, seed=5):
    """Records with a date and a true label. From the day `new_from`, a third are about a topic that `corpus` lacks."""
    random, records = np.random.default_rng(seed), []
    for row, (text, label) in enumerate(corpus(days * rows, seed, noise=0.3)):
        if new_from and (day := row // rows + 1) >= new_from and random.random() < 1 / 3:
            words = random.choice(["refund", "invoice", "billing", "payment", "charge", "bank", "card"], 4, False)
            text, label = " ".join([*words, f"on{day}"]), "money"
        records.append({"text": text, "date": f"2025-03-{row // rows + 1:02}T10:{row % 60:02}", "label": label})
    return records


def without_labels(records):
    return [{key: value for key, value in record.items() if key != "label"} for record in records]
