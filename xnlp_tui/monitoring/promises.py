"""Tests each promise of a policy against the traffic's labels, for each of its groups."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xnlp_kernels.arrays import Bool, Float64, Int64
from xnlp_tui.core.labels import Labels
from xnlp_tui.evaluation.results import mistakes
from xnlp_tui.evaluation.significance import chance_of_misses
from xnlp_tui.monitoring.accuracy import Measured, as_counts, mean_share
from xnlp_tui.monitoring.gauge import Block
from xnlp_tui.prediction.policy import Policy
from xnlp_tui.prediction.ruling import covered_shares

_MOST_NAMED = 3


class Judged(NamedTuple):
    """A value for each labelled row."""

    right: Bool
    chances: Float64
    is_accepted: Bool
    covered: Float64  # the share of its true labels that its set holds, or NaN
    groups: Int64  # its place among the policy's rules


def judged_rows(block: Block, places: Int64, labels: Labels) -> Judged:
    right, ruling = ~mistakes(block.predictions.answers.labels[places], labels), block.predictions.ruling
    covered = np.full(len(places), np.nan)
    if ruling and ruling.sets is not None:
        covered = covered_shares([ruling.sets[place] for place in places.tolist()], labels)
    groups = ruling.groups[places] if ruling else np.zeros(len(places), np.int64)
    return Judged(right, block.chances[places], block.is_accepted[places], covered, groups)


def broken_promises(
    policy: Policy, judged: Judged, weights: Float64 | None, accepted: Measured | None, level: float
) -> list[str]:
    """The surest first. By Bonferroni, the tests share `level`. `accepted` is of all groups together."""
    tests = sorted(_tests(policy, judged, weights, accepted))
    reasons = [reason for chance, reason in tests if chance * len(tests) <= level]
    more = len(reasons) - _MOST_NAMED
    return reasons[:_MOST_NAMED] + [f"{more:,} more promises are broken"] * (more > 0)


def _tests(
    policy: Policy, judged: Judged, weights: Float64 | None, accepted: Measured | None
) -> Iterator[tuple[float, str]]:
    """Each gives the chance of doing so badly under the promise, and the reason for an alarm."""
    if accepted and policy.max_error:
        yield _errors(accepted, policy.max_error, "")
    for code in np.unique(judged.groups[judged.groups >= 0]).tolist():
        rule, where, is_member = policy.rules[code], policy.where(code), judged.groups == code
        if policy.groups and policy.max_error and (among := is_member & judged.is_accepted).any():
            yield _errors(mean_share(judged.right.astype(np.float64), weights, among), policy.max_error, where)
        if policy.coverage and (among := is_member & ~np.isnan(judged.covered)).any():
            held = mean_share(judged.covered, weights, among)
            yield _misses(held, policy.coverage, rule.sets.labelled if rule.sets else 0, where)


def _errors(accepted: Measured, max_error: float, where: str) -> tuple[float, str]:
    from scipy.stats import binom  # slow to import

    wrong, rows = as_counts(accepted)
    reason = f"{1 - accepted.accuracy:.1%} of accepted rows{where} are wrong, against the promised {100 * max_error:g}%"
    return float(binom.sf(wrong - 1, rows, max_error)), reason


def _misses(held: Measured, coverage: float, calibrated_on: int, where: str) -> tuple[float, str]:
    reason = f"the sets{where} hold {held.accuracy:.1%} of the true labels, against the promised {100 * coverage:g}%"
    return chance_of_misses(*as_counts(held), coverage, calibrated_on), reason
