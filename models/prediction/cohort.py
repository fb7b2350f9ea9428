"""The plants that a training learns from, their duplicates and families, and their splits."""

from dataclasses import dataclass

import numpy as np

from models.base.errors import DataError
from models.cells.ids import IdOverlap, suggestion
from models.genotypes.genotypes import Genotypes
from models.genotypes.panel import Panel, QualityControl
from models.genotypes.plants import Plants
from models.genotypes.relatives import duplicate_labels, marker_clusters
from models.numerics.levels import joint_groups, repeated
from models.trials.score_sheet import ScoreSheet
from models.validation.splits import Split, Validation, calibration_splits, given_splits

MIN_PLANTS = 10  # two for each of five folds
MAX_PLANTS = 200_000


def training_plants(
    sheet: ScoreSheet, genotypes: Genotypes, overlap: IdOverlap, quality_control: QualityControl
) -> tuple[list[str], np.ndarray]:
    """Return the sorted IDs of the plants that have a score and enough calls, and their rows in the genotypes."""
    _refuse_trait_among_markers(sheet, genotypes)
    row_of = {id: row for row, id in enumerate(genotypes.samples)}
    typed = quality_control.typed(genotypes)
    ids = [id for id in overlap.shared if typed[row_of[id]]]
    if not MIN_PLANTS <= len(ids) <= MAX_PLANTS:
        raise DataError(
            "wrong_number_of_plants",
            "{count} plants have both calls and a score for {columns}; a training takes from {fewest} to {most:,}. "
            "IDs must match exactly, or through `aliases`. Only scored ({file}, column {id_column!r}): "
            "{only_scored}. Only genotyped: {only_genotyped}.{suggestion}",
            count=len(ids),
            columns=sheet.scoring.columns,
            fewest=MIN_PLANTS,
            most=MAX_PLANTS,
            file=sheet.phenotypes.file,
            id_column=sheet.phenotypes.id_column,
            only_scored=overlap.only_scored or "none",
            only_genotyped=overlap.only_genotyped or "none",
            suggestion=suggestion(overlap.near_matches),
        )
    return ids, np.array([row_of[id] for id in ids])


@dataclass(frozen=True)
class Grouping:
    """Which of a training's plants belong together."""

    duplicates: list[list[int]]  # the rows of each set of plants with one genotype
    groups: np.ndarray  # duplicates and given groups, joined: no drawn split divides one
    families: np.ndarray  # each plant's family name

    @classmethod
    def of(cls, plants: Plants, groups: np.ndarray | None = None, families: np.ndarray | None = None) -> "Grouping":
        """Return the plants' grouping. Where no families are given, clusters of the markers stand in for them."""
        twins = duplicate_labels(plants.population)
        together = joint_groups(twins) if groups is None else joint_groups(twins, groups)
        if families is None:
            families = np.array([f"cluster {label + 1}" for label in marker_clusters(plants.population)])
        return cls(repeated(twins.tolist()), together, families)

    def splits(
        self,
        validation: Validation | None,
        given_folds: np.ndarray | None,
        seed: int,
        is_calibrated: bool,
        strata: np.ndarray | None = None,
    ) -> list[Split]:
        """Return the given or drawn splits, and then any more that calibrating a probability of resistance needs."""
        if given_folds is not None:
            splits = given_splits(given_folds)
        else:
            splits = validation.draw(self.groups, seed, strata) if validation else []
        if is_calibrated:
            splits += calibration_splits(splits, self.groups, seed)
        return splits

    def separated_duplicates(self, folds: np.ndarray) -> list[list[int]]:
        """Return the sets of duplicates that lie in more than one fold."""
        return [rows for rows in self.duplicates if len(set(folds[rows])) > 1]


def known_columns(names: list[str], genotypes: Genotypes, panel: Panel) -> np.ndarray:
    """Return the panel's columns of the known markers."""
    if not names:
        return np.zeros(0, np.int64)
    absent = sorted(set(names) - set(genotypes.markers.names))
    if absent:
        raise DataError(
            "known_marker_absent",
            "`known_markers`: the genotypes have no marker {markers}. Names must match exactly, such as {present:3}.",
            markers=absent,
            present=genotypes.markers.names,
        )
    column_of = {name: column for column, name in enumerate(panel.markers.names)}
    dropped = [name for name in names if name not in column_of]
    if dropped:
        raise DataError(
            "known_marker_dropped",
            "`known_markers`: {markers} failed quality control on the scored plants (too few calls, constant or too "
            "rare). Leave them out, or relax the limits in `quality_control`.",
            markers=dropped,
        )
    return np.array(sorted({column_of[name] for name in names}), np.int64)


def _refuse_trait_among_markers(sheet: ScoreSheet, genotypes: Genotypes) -> None:
    leaked = sorted(set(sheet.names).intersection(genotypes.markers.names))
    if leaked:
        raise DataError(
            "trait_among_markers",
            "The genotypes have the trait {columns} among their markers. Remove that column.",
            columns=leaked,
        )
