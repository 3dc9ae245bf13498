"""The default model's features, as slowly and plainly as they can be written."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np

MULTIPLIER = 0xD1342543DE82EF95


def normal(text):
    return unicodedata.normalize("NFKC", text).lower()


def word_ngrams(text):
    words = re.findall(r"\w+", normal(text))
    return words + [" ".join(words[at : at + 2]) for at in range(len(words) - 1)]


def character_ngrams(text):
    words = [f" {word} " for word in " ".join(normal(text[:3200]).split())[:400].split()]
    return [word[at : at + size] for word in words for size in range(2, 6) for at in range(len(word) - size + 1)]


def fingerprint(term, kind):
    hashed = 0
    for byte in term.encode(errors="surrogatepass"):
        hashed = (hashed + byte + 1) * MULTIPLIER % 2**64
    return hashed & ~1 | kind


def counts(text):
    kinds = enumerate([word_ngrams(text), character_ngrams(text)])
    return Counter(fingerprint(term, kind) for kind, terms in kinds for term in terms)


def vocabulary(texts, most=(100_000, 50_000)):
    """Each term's idf, commonest first."""
    rows, totals = list(map(counts, texts)), Counter()
    for row in rows:
        totals.update(row)
    ranked, holders = sorted(totals, key=lambda term: (-totals[term], term)), Counter(t for row in rows for t in row)
    kept = {term for kind in (0, 1) for term in [term for term in ranked if term % 2 == kind][: most[kind]]}
    return {term: 1 + math.log((1 + len(texts)) / (1 + holders[term])) for term in ranked if term in kept}


def tfidf(texts, idf):
    matrix, columns = np.zeros((len(texts), len(idf))), {term: column for column, term in enumerate(idf)}
    for row, text in enumerate(texts):
        for kind in 0, 1:
            found = {t: (1 + math.log(n)) * idf[t] for t, n in counts(text).items() if t in idf and t % 2 == kind}
            length = math.hypot(*found.values())
            for term, value in found.items():
                matrix[row, columns[term]] = value / length
    return matrix


def dense(sparse):
    matrix = np.zeros((len(sparse), sparse.width))
    for row, (start, stop) in enumerate(zip(sparse.starts[:-1], sparse.starts[1:], strict=True)):
        matrix[row, sparse.columns[start:stop]] = sparse.values[start:stop]
    return matrix
