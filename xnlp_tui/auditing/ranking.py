"""An audit's findings, ranked within each kind, and put into words as they are read."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from xnlp_store.format import Tree
from xnlp_tui.auditing.findings import KINDS, Finding, Found, Related
from xnlp_tui.auditing.pool import Pool
from xnlp_tui.core.errors import XnlpError, listing, quoted
from xnlp_tui.evaluation.session import Session
from xnlp_tui.runs.cache import cached
from xnlp_tui.runs.split import Split


@dataclass(frozen=True)
class Audit:
    pool: Pool
    found: dict[str, Found]

    def count(self, kind: str) -> int:
        return len(self.found[kind].places)

    def __iter__(self) -> Iterator[Finding]:
        return (self.finding(kind, rank) for kind in KINDS for rank in range(self.count(kind)))

    def within(self, role: str) -> "Audit":
        if role not in self.pool.roles:
            raise XnlpError(f"the run has no {role} file of its own, only {listing(self.pool.roles)}")
        is_inside = self.pool.files == self.pool.roles.index(role)
        return Audit(self.pool, {kind: found.take(is_inside[found.places]) for kind, found in self.found.items()})

    def rank_of(self, kind: str, role: str, row: int) -> int | None:
        return next((rank for rank, key in enumerate(self._keys(kind)) if key == (role, row)), None)

    def first_undecided(self, kind: str, decided: Container[tuple[str, int]]) -> int:
        return next((rank for rank, key in enumerate(self._keys(kind)) if key not in decided), 0)

    def _keys(self, kind: str) -> Iterator[tuple[str, int]]:
        pool = self.pool
        return ((pool.roles[pool.files[place]], int(pool.numbers[place])) for place in self.found[kind].places)

    def finding(self, kind: str, rank: int) -> Finding:
        found = self.found[kind]
        row, score, detail = self.pool.row(found.places[rank]), float(found.scores[rank]), int(found.details[rank])
        related = [self.pool.row(place) for place in found.related[rank].tolist() if place >= 0]
        suggested = (
            self.pool.labels.names[detail] if kind == "label" else related[0].label if kind == "conflict" else None
        )
        evidence = _evidence(kind, score, detail, suggested or "", related)
        return Finding(kind, row.split, row.row, score, row.label, suggested, evidence, related, row.text)


def audit(session: Session, queries: Split | None = None) -> Audit:
    pool = Pool(session.run, queries)

    def make() -> Tree:
        from xnlp_tui.auditing.checks import find_all  # loads the kernels

        return {kind: found.ranked()._asdict() for kind, found in find_all(session, pool).items()}

    def of_tree(tree: Tree) -> Audit:
        return Audit(pool, {kind: Found(**tree[kind]) for kind in KINDS})

    keys = [split.key for split in pool.splits]
    return cached(("audit", keys), make, of_tree) if all(keys) else of_tree(make())


def _evidence(kind: str, score: float, detail: int, suggested: str, related: list[Related]) -> str:
    if kind == "label":
        votes = f"{sum(each.label == suggested for each in related)} of its {len(related)} nearest rows"
        chance = min(score, 0.99)
        return f"{chance:.0%} likely to be wrong; the likeliest other label is {quoted(suggested)}, as on {votes}"
    if kind == "hub":
        return f"among the nearest of {detail:,} rows, of which {score:,.0f} have another label"
    if kind == "outlier":
        return f"its nearest rows are {score:.1f} standard deviations farther away than is usual"
    twin = f"{'the same as' if score == 1 else f'{min(score, 0.99):.0%} like'} {related[0].split} row {related[0].row}"
    label = f", which is labelled {quoted(suggested)}" if kind == "conflict" else ""
    return twin + label + (f"; {detail:,} rows are alike" if detail > 2 else "")
