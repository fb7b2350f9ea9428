"""The plants that a training learns from: scores joined to genotypes by ID, and split.

Plants are sorted by ID, so the order of rows in either file changes nothing. Every worker builds the same cohort.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.features.datasets.schemas import Listed
from app.features.models.schemas import EnvironmentUsed
from app.features.trainings.schemas import DataReport, TrainingRequest
from app.formats import Phenotypes
from app.store.tables import Dataset
from models.base.notices import Notice
from models.cells.ids import IdOverlap, suggestion
from models.fitting.observations import Observations
from models.fitting.scores import Scores
from models.genotypes.genotypes import Genotypes
from models.genotypes.panel import Panel
from models.genotypes.plants import Plants
from models.genotypes.products import SharedProducts
from models.numerics.cost import Sizes
from models.prediction.cohort import Grouping, known_columns, training_plants
from models.prediction.gaps import impute_training
from models.training.contract import Training
from models.trials.environments import UsableEnvironments, spread_warnings
from models.trials.groupings import MarkerTest
from models.trials.plant_values import PlantValues, TraitRecords, plant_values
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import Trait
from models.validation.questions import IN_WORDS, Validated
from models.validation.record_splits import RecordSplits, question_of
from models.validation.splits import Split, Validation
from worker.shared.ids import load_matched
from worker.steps import Context


@dataclass(frozen=True)
class Cohort:
    ids: list[str]
    observations: Observations  # one for each plant or, with environments, for each of its cells
    known_markers: np.ndarray  # columns of the panel
    scores: Scores | None  # of an ordinal or binary trait
    trait: Trait
    panel: Panel
    plants: Plants
    families: np.ndarray  # each plant's family name
    groups: np.ndarray  # duplicates and `group_column`: no drawn split divides one
    splits: list[Split]  # of whole plants. The usual folds, if validation asks another question
    report: DataReport
    warnings: list[str]
    records: TraitRecords
    environments: list[EnvironmentUsed] | None = None
    record_splits: RecordSplits | None = None  # with environments, or where validation divides a plant's records

    @property
    def training(self) -> Training:
        """All that the final fits learn from."""
        observations = self.observations
        names = tuple(self.records.environment_names)
        products = None if names else SharedProducts(observations.weight)
        groups = self.groups[observations.plant]
        return Training(observations, self.plants, self.known_markers, self.scores, products, names, groups=groups)

    @property
    def fitted_splits(self) -> list[Split]:
        """Those that a training fits."""
        return self.record_splits.splits if self.record_splits else self.splits

    @property
    def record_counts(self) -> np.ndarray:
        """Each plant's number of records."""
        plants = self.records.plants
        return np.bincount(plants[plants >= 0])

    @property
    def validated(self) -> Validated | None:
        """The question that the training's splits answer."""
        sets = sum(split.repeat > 0 for split in self.fitted_splits)
        if not sets:
            return None
        divided = self.record_splits
        question = divided.question if divided else "new_plants"
        share = divided.share_in_training(divided.values.plant) if divided else 0.0
        return Validated(question=question, description=IN_WORDS[question], held_out_sets=sets, tested_share=share)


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
        context.store, request.phenotypes, calls.samples, request.aliases, request.trait_columns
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
    assert request.trait
    sheet = ScoreSheet.read(phenotypes, request.trait, request.family_column)
    overlap = IdOverlap.of(sheet.ids, genotypes.samples)
    ids, rows = training_plants(sheet, genotypes, overlap, request.quality_control)
    usable = None
    if request.environment_column is not None:
        usable = UsableEnvironments.of(sheet, request.environment_column, ids)
        sheet = usable.sheet
        overlap = IdOverlap.of(sheet.ids, genotypes.samples)
        ids, rows = training_plants(sheet, genotypes, overlap, request.quality_control)
    used = sheet.of_plants(ids)

    def labels(column: str | None) -> np.ndarray | None:
        return None if column is None else used.plant_labels(column)

    validation = request.validation
    are_new = question_of(validation, used) == "new_plants"
    of_plants = validation if are_new else Validation()
    folds = labels(of_plants.fold_column) if of_plants else None
    groups = labels(validation.group_column) if validation else None
    families = labels(request.family_column) if find_families else np.full(len(ids), "")

    panel, plants, dropped = request.quality_control.freeze(genotypes, rows)
    fold_column = validation and (validation.fold_column or validation.forward)
    sizes = Sizes(len(ids), plants.markers, environments=len(usable.names) if usable else 1)
    admit(sizes, len(np.unique(used.levels(fold_column))) if fold_column else 0)
    known_markers = known_columns(request.known_markers, genotypes, panel)
    if request.imputation != "mean":
        plants = impute_training(panel, plants)
    values = plant_values(sheet, ids, request.design, MarkerTest(plants), progress, request.environment_column)
    grouping = Grouping.of(plants, groups, families)
    is_calibrated = values.trait.resistant_at is not None
    splits = grouping.splits(of_plants, folds, request.seed, is_calibrated)
    warnings = list(values.warnings)
    if usable:
        warnings = usable.warnings + warnings + spread_warnings(values.observations, values.records.environment_names)
    record_splits = None
    if not are_new or (usable and splits):
        record_splits = RecordSplits.of(values, validation, grouping.groups, splits, request.seed)
        warnings += record_splits.warnings
    report = data_report(request, ids, overlap, grouping, folds, len(used.scores), panel, dropped)
    report.design = values.components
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
        warnings=warnings + data_warnings(report),
        records=values.records,
        environments=_environments(values) or None,
        record_splits=record_splits,
    )


def data_report(
    request: TrainingRequest,
    ids: list[str],
    overlap: IdOverlap,
    grouping: Grouping,
    folds: np.ndarray | None,
    records: int,
    panel: Panel,
    dropped: dict[str, int],
) -> DataReport:
    """Return what a training on these plants uses, and what it leaves out."""
    separated = [] if folds is None else grouping.separated_duplicates(folds)
    return DataReport(
        plants=len(ids),
        records=records,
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
    )


def _environments(values: PlantValues) -> list[EnvironmentUsed]:
    cells = values.observations
    records = values.records
    return [
        EnvironmentUsed(
            name=name,
            plants=int(np.sum(cells.environment == number)),
            records=int(np.sum((records.environments == number) & (records.plants >= 0))),
            mean=cells.value[cells.environment == number].mean(),
            design=values.environment_components.get(name),
        )
        for number, name in enumerate(records.environment_names)
    ]


def data_warnings(report: DataReport) -> list[str]:
    """Return warnings of the plants that were left out, and of duplicates."""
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
