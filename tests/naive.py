"""The formulas in plain float64. Every fast path must equal these."""

from collections import Counter

import numpy as np


def ordered_sum(terms):
    """Over the last axis, in the order that defines "exact": 16 running sums, folded in halves, then the rest."""
    whole = terms.shape[-1] // 16 * 16
    sums = np.zeros((*terms.shape[:-1], 16))
    for start in range(0, whole, 16):
        sums = sums + terms[..., start : start + 16]
    while (half := sums.shape[-1] // 2) >= 1:
        sums = sums[..., :half] + sums[..., half:]
    total = sums[..., 0]
    for i in range(whole, terms.shape[-1]):
        total = total + terms[..., i]
    return total


def distances(a, b, metric, total=ordered_sum):
    a, b = (np.asarray(x, np.float32).astype(np.float64) for x in (a, b))
    if metric == "l2":
        return np.sqrt(total((a[:, None] - b) ** 2))
    products = total(a[:, None] * b)
    if metric == "dot":
        return -products
    norms = np.sqrt(total(a * a)[:, None] * total(b * b))
    return np.maximum(0, 1 - products / np.where(norms > 0, norms, np.inf))


def nearest(matrix, k):
    """The rows and distances of each query's k nearest. An infinite distance is no reference, and has the row -1."""
    matrix = np.pad(matrix, ((0, 0), (0, k)), constant_values=np.inf)
    rows = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    found = np.take_along_axis(matrix, rows, axis=1)
    return np.where(np.isinf(found), -1, rows), found


def nearest_among(matrix, allowed):
    """The row and distance of each query's nearest allowed reference."""
    return tuple(each[:, 0] for each in nearest(np.where(allowed, matrix, np.inf), 1))


def search(matrix, classes, k, leaders, wanted):
    """Every field of a search's result, from all the distances. Those of the references left out are infinite."""
    is_leader = np.zeros((len(matrix), len(classes) + 1), bool)
    for label in np.unique(classes):
        is_leader[np.arange(len(matrix)), nearest_among(matrix, classes == label)[0]] = True
    rows, found = nearest(matrix, k)
    leader_rows, leading = nearest(np.where(is_leader[:, :-1], matrix, np.inf), leaders)
    wanted_rows, wanted_distances = nearest_among(matrix, classes == wanted[:, None])
    return found, rows, leading, leader_rows, np.append(classes, -1)[leader_rows], wanted, wanted_distances, wanted_rows


def by_label(matrix, has, k):
    """The k nearest, then for each label the nearest reference that has it, and the nearest that lacks it."""
    sides = [zip(*(nearest_among(matrix, allowed) for allowed in side.T), strict=True) for side in (has, ~has)]
    return *nearest(matrix, k), *(np.transpose(field) for side in sides for field in side)


def vote(labels):
    counts = Counter(labels)
    return next(label for label in labels if counts[label] == max(counts.values()))


def trust(row, labels, predicted):
    ally, rival = (row[chosen].min(initial=np.inf) for chosen in (labels == predicted, labels != predicted))
    if np.isinf(ally) or np.isinf(rival):
        return 0.0 if np.isinf(ally) else 1.0
    return 0.5 if ally == rival == 0 else 0.5 + (rival - ally) / (2 * (abs(ally) + abs(rival)))


def score(references, labels, queries, metric, k, predicted=None):
    """Neighbours, their distances, predictions and trust. Without queries, leave-one-out."""
    matrix = distances(references if queries is None else queries, references, metric)
    if queries is None:
        np.fill_diagonal(matrix, np.inf)
    neighbours = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    if predicted is None:
        predicted = np.array([vote(list(labels[found])) for found in neighbours])
    trusts = np.array([trust(row, labels, label) for row, label in zip(matrix, predicted, strict=True)])
    return neighbours, np.take_along_axis(matrix, neighbours, axis=1), predicted, trusts


def skewness(counts):
    centred = counts - np.mean(counts)
    return np.mean(centred**3) / np.mean(centred**2) ** 1.5 if centred.any() else np.nan


def risk_curve(confidence, wrong):
    shared = np.array([wrong[confidence == value].mean() for value in confidence])
    return np.cumsum(shared[np.argsort(-confidence)]) / np.arange(1, len(wrong) + 1)


def areas(confidence, wrong):
    count, errors = len(wrong), int(wrong.sum())
    aurc = risk_curve(confidence, wrong).mean()
    return aurc, aurc - sum(j / (count - errors + j) for j in range(1, errors + 1)) / count
