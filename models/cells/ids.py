"""Which scored plants are among the genotyped ones, and which IDs only look alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from models.base.notices import Notice, counted, examples
from models.cells.names import plain

MOST_COMPARED = 1000  # unmatched IDs, which is as many as a report lists
MOST_SUGGESTED = 3  # pairs of similar IDs, so that a message stays short


@dataclass(frozen=True)
class IdOverlap:
    """How the IDs of phenotypes and genotypes match. Each list is sorted."""

    shared: list[str]
    only_scored: list[str]
    only_genotyped: list[str]
    near_matches: dict[str, str]  # for an ID that is only scored, a similar one that is only genotyped

    @classmethod
    def of(cls, scored_ids: Iterable[str], genotyped_ids: Iterable[str]) -> "IdOverlap":
        """Return the overlap of two sets of IDs, which must match exactly."""
        scored = set(scored_ids)
        genotyped = set(genotyped_ids)
        only_scored = sorted(scored - genotyped)
        only_genotyped = sorted(genotyped - scored)
        return cls(sorted(scored & genotyped), only_scored, only_genotyped, near_matches(only_scored, only_genotyped))

    def findings(self) -> list[Notice]:
        """Return a quality report's findings on the IDs that do not match."""
        findings = []
        if not self.shared:
            findings.append(
                Notice(
                    "no_shared_ids",
                    "No ID is in both datasets. Check `id_column`, or give an alias table in `aliases`.",
                )
            )
        if self.only_scored:
            subject = counted(self.only_scored, "ID of the phenotypes has", "IDs of the phenotypes have")
            findings.append(
                Notice("not_genotyped", "{subject} no genotype: {plants}.", subject=subject, plants=self.only_scored)
            )
        if self.only_genotyped:
            subject = counted(self.only_genotyped, "genotyped sample has", "genotyped samples have")
            findings.append(
                Notice(
                    "not_phenotyped", "{subject} no phenotypes: {plants}.", subject=subject, plants=self.only_genotyped
                )
            )
        if self.near_matches:
            first = list(self.near_matches.items())[:MOST_SUGGESTED]
            pairs = "; ".join(f"{examples([one])} and {examples([other])}" for one, other in first)
            findings.append(
                Notice(
                    "similar_ids",
                    "Some unmatched IDs look alike: {pairs}. If they are the same plants, give an alias table.",
                    pairs=pairs,
                )
            )
        return findings


def near_matches(scored: list[str], genotyped: list[str]) -> dict[str, str]:
    """Return the IDs that differ only in case, punctuation or leading zeros. They are suggested, never applied."""

    def essence(id: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)", "", plain(id))

    lookalikes = {essence(id): id for id in genotyped}
    return {id: lookalikes[essence(id)] for id in scored[:MOST_COMPARED] if essence(id) in lookalikes}


def suggestion(alike: dict[str, str]) -> str:
    """Return a clause that asks whether the first few near matches are the same plants, or "" if there are none."""
    clause = ""
    for scored, genotyped in reversed(list(alike.items())[:MOST_SUGGESTED]):
        clause = Notice(
            "similar_ids", " Is {id!r} the same as {similar!r}?{more}", id=scored, similar=genotyped, more=clause
        )
    return clause
