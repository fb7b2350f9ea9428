"""The markers of several models as one list, and which of them a panel must have or lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.genotypes import Markers
from models.genotypes.matching import match


@dataclass(frozen=True)
class Catalogue:
    """Each marker has one entry, as the first model that has it describes it. They match as in a prediction."""

    markers: list[Markers]  # by model
    entries: list[np.ndarray]  # by model, each column's entry. It is -1 where an earlier model has other alleles
    sources: list[tuple[int, int]]  # by entry, the model and the column that describe it

    @classmethod
    def of(cls, markers: list[Markers]) -> "Catalogue":
        """Return the catalogue of these models' markers."""
        entries: list[np.ndarray] = []
        sources: list[tuple[int, int]] = []
        for model, own in enumerate(markers):
            own_entries = np.full(len(own), -1)
            is_new = np.ones(len(own), bool)
            for earlier, earlier_entries in zip(markers, entries, strict=False):
                matching = match(own, earlier)
                shared = is_new & matching.usable
                own_entries[shared] = earlier_entries[matching.columns[shared]]
                is_new &= matching.columns < 0
            new = np.flatnonzero(is_new)
            own_entries[new] = len(sources) + np.arange(len(new))
            sources += [(model, column) for column in new.tolist()]
            entries.append(own_entries)
        return cls(markers, entries, sources)

    def __len__(self) -> int:
        return len(self.sources)

    def name(self, entry: int) -> str:
        """Return an entry's name."""
        model, column = self.sources[entry]
        return self.markers[model].names[column]

    @cached_property
    def by_name(self) -> dict[str, int]:
        """The entries, under every name that a model has for them."""
        return {
            name: entry
            for markers, entries in zip(self.markers[::-1], self.entries[::-1], strict=True)
            for name, entry in zip(markers.names, entries.tolist(), strict=True)
            if entry >= 0
        }

    def columns(self, model: int, entries: np.ndarray) -> np.ndarray:
        """Return a model's columns of those of the entries that it has."""
        return np.flatnonzero(np.isin(self.entries[model], entries))


@dataclass(frozen=True)
class Constraints:
    """What a panel must have, and what it may."""

    known: list[int]  # entries
    included: list[int]
    allowed: np.ndarray  # by entry
    warnings: list[Notice]

    @classmethod
    def of(
        cls, catalogue: Catalogue, known: Sequence[list[int]], include: list[str], exclude: list[str]
    ) -> "Constraints":
        """Return the constraints, or refuse those that cannot be met. `known` has each model's known columns."""
        by_name = catalogue.by_name
        absent = [name for name in include if name not in by_name]
        if absent:
            raise DataError(
                "included_marker_absent",
                "`include`: no model has the marker {markers}. It may have failed quality control in training. "
                "Names must match exactly, such as {present:3}.",
                markers=absent,
                present=catalogue.markers[0].names,
            )
        known_entries = _known_entries(catalogue, known)
        included = [by_name[name] for name in include]
        allowed = np.ones(len(catalogue), bool)
        allowed[[by_name[name] for name in exclude if name in by_name]] = False
        both = [catalogue.name(entry) for entry in dict.fromkeys(known_entries + included) if not allowed[entry]]
        if both:
            raise DataError(
                "required_marker_excluded",
                "`exclude` names {markers}, which must be in: a model's known markers are, and those of `include`. "
                "To do without a known marker, train the model without it.",
                markers=both,
            )
        unknown = [name for name in exclude if name not in by_name]
        warning = Notice(
            "excluded_marker_absent",
            "No model has {count} of the markers in `exclude`, such as {markers}. Check their spelling.",
            count=len(unknown),
            markers=unknown,
        )
        return cls(known_entries, included, allowed, [warning] if unknown else [])

    @cached_property
    def required(self) -> list[int]:
        """The entries that must be in: the known markers, and then those that the user includes."""
        return list(dict.fromkeys(self.known + self.included))

    def sizes(self, count: int, others: list[int]) -> list[int]:
        """Return `count` and those of the other sizes that a panel can have, ascending. Refuse an impossible count."""
        possible = range(max(len(self.required), 1), int(self.allowed.sum()) + 1)
        if count not in possible:
            raise DataError(
                "impossible_panel_size",
                "A panel cannot have {count} markers: {required} must be in, as known or included markers, and the "
                "models have {allowed} that are not excluded. Change `count`.",
                count=count,
                required=len(self.required),
                allowed=possible.stop - 1,
            )
        return sorted(size for size in {count, *others} if size in possible)


def _known_entries(catalogue: Catalogue, known: Sequence[list[int]]) -> list[int]:
    found = []
    for markers, entries, columns in zip(catalogue.markers, catalogue.entries, known, strict=True):
        conflicting = [markers.names[column] for column in columns if entries[column] < 0]
        if conflicting:
            raise DataError(
                "known_marker_conflicts",
                "The models have different alleles at the known marker {markers}, so one assay cannot serve them. "
                "Choose a panel for each of `models` alone.",
                markers=conflicting,
            )
        found += entries[columns].tolist()
    return found
