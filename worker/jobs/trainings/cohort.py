"""The plants that a training learns from: scores joined to genotypes by ID, and split.

Plants are sorted by ID, so the order of rows in either file changes nothing. Every worker builds the same cohort.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.features.trainings.schemas import DataReport, Listed, TrainingRequest
from app.formats import Phenotypes
from app.store.tables import Dataset
from models.base.notices import Notice
from models.cells.ids import IdOverlap, suggestion
from models.fitting.observations import Observations
from models.fitting.scores import Scores
from models.genotypes.genotypes import Genotypes
from models.genotypes.panel import Panel
from models.genotypes.plants import Plants
from models.numerics.cost import Sizes
from models.prediction.cohort import Grouping, known_columns, training_plants
from models.prediction.gaps import impute_training
from models.trials.groupings import MarkerTest
from models.trials.plant_values import plant_values
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import Trait
from models.validation.splits import Split
from worker.shared.ids import load_matched
from worker.steps import Context


@dataclass(frozen=True)
class Cohort:
    ids: list[str]
    observations: Observations  # one for each plant
    known_markers: np.ndarray  # columns of the panel
    scores: Scores | None  # of an ordinal or binary trait
    trait: Trait
    panel: Panel
    plants: Plants
    families: np.ndarray  # each plant's family name
    groups: np.ndarray  # duplicates and `group_column`: no drawn split divides one
    splits: list[Split]
    report: DataReport
    warnings: list[str]


def load_cohort(
    context: Context,
    request: TrainingRequest,
    genotypes: Dataset,
    admit: Callable[[Sizes, int], None],
    find_families: bool = True,
) -> Cohort:
    """Return the cohort of a request's stored datasets."""
    calls = context.store.load(genotypes)
    scores, warnings = load_matched(
        context.store, request.phenotypes, calls.samples, request.aliases, request.trait.named_columns
    )
    cohort = assemble(request, calls, scores, lambda _: context.progress(0), admit, find_families)
    return replace(cohort, warnings=warnings + cohort.warnings)


def assemble(
    request: TrainingRequest,
    genotypes: Genotypes,
    phenotypes: Phenotypes,
    progress: Callable[[float], None] = lambda share: None,
    admit: Callable[[Sizes, int], None] = lambda sizes, given_folds: None,
    find_families: bool = True,
) -> Cohort:
    """Return the plants that have both calls and scores. `admit` is told the sizes before anything costly is done.

    Without `find_families`, all count as one family, which spares clustering them.
    """
    sheet = ScoreSheet.read(phenotypes, request.trait, request.family_column)
    overlap = IdOverlap.of(sheet.ids, genotypes.samples)
    ids, rows = training_plants(sheet, genotypes, overlap, request.quality_control)
    used = sheet.of_plants(ids)

    def labels(column: str | None) -> np.ndarray | None:
        return None if column is None else used.plant_labels(column)

    validation = request.validation
    folds = labels(validation.fold_column) if validation else None
    groups = labels(validation.group_column) if validation else None
    families = labels(request.family_column) if find_families else np.full(len(ids), "")

    panel, plants, dropped = request.quality_control.freeze(genotypes, rows)
    admit(Sizes(len(ids), plants.markers), 0 if folds is None else len(set(folds)))
    known_markers = known_columns(request.known_markers, genotypes, panel)
    if request.imputation != "mean":
        plants = impute_training(panel, plants)
    values = plant_values(sheet, ids, request.design, MarkerTest(plants), progress)
    grouping = Grouping.of(plants, groups, families)
    is_calibrated = values.trait.resistant_at is not None
    splits = grouping.splits(validation, folds, request.seed, is_calibrated)
    separated = [] if folds is None else grouping.separated_duplicates(folds)
    report = DataReport(
        plants=len(ids),
        records=len(used.scores),
        markers=len(panel.markers),
        dropped_markers=dropped,
        without_scores=Listed.of(overlap.only_genotyped),
        without_genotypes=Listed.of(overlap.only_scored),
        too_few_calls=Listed.of(sorted(set(overlap.shared) - set(ids))),
        near_matches=overlap.near_matches,
        duplicates=[[ids[row] for row in rows] for rows in grouping.duplicates],
        separated_duplicates=[[ids[row] for row in rows] for rows in separated],
        families=len(set(grouping.families)),
        families_from="marker_clusters" if request.family_column is None else "family_column",
        design=values.components,
    )
    return Cohort(
        ids=ids,
        observations=values.observations,
        known_markers=known_markers,
        scores=values.scores,
        trait=values.trait,
        panel=panel,
        plants=plants,
        families=grouping.families,
        groups=grouping.groups,
        splits=splits,
        report=report,
        warnings=values.warnings + _warnings(report),
    )


def _warnings(report: DataReport) -> list[str]:
    warnings: list[str] = []
    if report.without_genotypes.count:
        warnings.append(
            Notice(
                "scored_without_genotypes",
                "{count} scored plants are not among the genotypes, and were left out: {plants}.{suggestion}",
                count=report.without_genotypes.count,
                plants=report.without_genotypes.ids,
                suggestion=suggestion(report.near_matches),
            )
        )
    if report.too_few_calls.count:
        warnings.append(
            Notice(
                "too_few_calls",
                "{count} plants have too few calls, and were left out: {plants}.",
                count=report.too_few_calls.count,
                plants=report.too_few_calls.ids,
            )
        )
    if report.duplicates:
        warnings.append(
            Notice(
                "duplicate_genotypes",
                "{count} plants share a genotype, such as {plants}. If they are records entered twice, not clones "
                "scored apart, heritability and reliabilities are too high.",
                count=sum(map(len, report.duplicates)),
                plants=report.duplicates[0],
            )
        )
    if report.separated_duplicates:
        warnings.append(
            Notice(
                "folds_separate_duplicates",
                "The given folds separate {count} sets of duplicate genotypes, such as {plants}, which flatters "
                "predictive ability.",
                count=len(report.separated_duplicates),
                plants=report.separated_duplicates[0],
            )
        )
    return warnings
