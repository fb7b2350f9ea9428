"""The plants that a training on several traits learns from: those with a score for any of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.features.trainings.schemas import TrainingRequest
from app.store.tables import Dataset
from models.base.errors import DataError
from models.cells.ids import IdOverlap
from models.genotypes.genotypes import Genotypes
from models.genotypes.products import SharedProducts
from models.numerics.cost import Sizes
from models.prediction.cohort import Grouping, known_columns, training_plants
from models.prediction.gaps import impute_training
from models.training.contract import Training
from models.trials.groupings import MarkerTest
from models.trials.plant_values import plant_values
from models.trials.several_traits import about_trait, as_cells, naming, read_sheets, refuse_duplicates, shared_labels
from models.validation.splits import MIN_TRAINING_SAMPLES, Split
from worker.jobs.trainings.cohort import Cohort, data_report, data_warnings
from worker.shared.ids import load_matched
from worker.steps import Context


@dataclass(frozen=True)
class TraitCohort:
    """One trait's part of a cohort: an ordinary one, of its own plants on the markers and splits of all."""

    cohort: Cohort
    plants: np.ndarray  # the numbers of its plants among all
    splits: dict[int, Split]  # those that hold out any of its plants, by their place among all
    covariates: slice  # its columns among those of all traits

    @property
    def training(self) -> Training:
        """All that a fit of this trait alone learns from."""
        everyone = len(self.cohort.plants.population.calls)
        weights = np.bincount(self.plants, self.cohort.observations.weight, everyone)
        return replace(self.cohort.training, products=SharedProducts(weights))


def load_traits(
    context: Context, request: TrainingRequest, dataset: Dataset, admit: Callable[[Sizes, int], None]
) -> tuple[Cohort, list[TraitCohort]]:
    """Return the cohort of all traits, whose observations are cells and whose splits are of plants; and each one's."""
    genotypes: Genotypes = context.store.load(dataset)
    phenotypes, warnings = load_matched(
        context.store, request.phenotypes, genotypes.samples, request.aliases, request.trait_columns
    )
    traits = request.all_traits
    sheets = read_sheets(phenotypes, traits, request.family_column)
    used = []
    for sheet in sheets:
        overlap = IdOverlap.of(sheet.ids, genotypes.samples)
        used.append(sheet.of_plants(training_plants(sheet, genotypes, overlap, request.quality_control)[0]))
    ids = sorted({id for sheet in used for id in sheet.ids})
    members = [np.searchsorted(ids, sheet.ids) for sheet in used]

    def labels(column: str | None) -> np.ndarray | None:
        return None if column is None else shared_labels(used, ids, column)

    validation = request.validation
    folds = labels(validation.fold_column) if validation else None
    groups = labels(validation.group_column) if validation else None
    row_of = {id: row for row, id in enumerate(genotypes.samples)}
    panel, plants, dropped = request.quality_control.freeze(genotypes, np.array([row_of[id] for id in ids]))
    admit(Sizes(len(ids), plants.markers, traits=len(traits)), 0 if folds is None else len(set(folds)))
    known_markers = known_columns(request.known_markers, genotypes, panel)
    if request.imputation != "mean":
        plants = impute_training(panel, plants)

    values = []
    for trait, sheet, own, rows in zip(traits, sheets, used, members, strict=True):
        with naming(trait, traits):
            test = MarkerTest(plants.take(rows))
            values.append(plant_values(sheet, own.ids, request.design, test, lambda _: context.progress(0)))
    cells = as_cells([each.observations for each in values], members)
    names = [trait.name for trait in traits]
    refuse_duplicates(cells, names)

    grouping = Grouping.of(plants, groups, labels(request.family_column))
    is_calibrated = any(each.trait.resistant_at is not None for each in values)
    splits = grouping.splits(validation, folds, request.seed, is_calibrated, _rarest_traits(members))
    overlap = IdOverlap.of(sorted({id for sheet in sheets for id in sheet.ids}), genotypes.samples)
    report = data_report(
        request, ids, overlap, grouping, folds, sum(len(sheet.scores) for sheet in used), panel, dropped
    )
    report.plants_by_trait = {name: len(rows) for name, rows in zip(names, members, strict=True)}
    report.design_by_trait = {name: each.components for name, each in zip(names, values, strict=True)}
    whole = Cohort(
        ids=ids,
        observations=cells,
        known_markers=known_markers,
        scores=None,
        trait=values[0].trait,
        panel=panel,
        plants=plants,
        families=grouping.families,
        groups=grouping.groups,
        splits=splits,
        report=report,
        warnings=warnings + data_warnings(report),
        records=values[0].records,
    )

    parts: list[TraitCohort] = []
    for name, own, rows, each in zip(names, used, members, values, strict=True):
        own_splits = _splits_of(name, rows, splits)
        cohort = replace(
            whole,
            ids=own.ids,
            observations=each.observations,
            scores=each.scores,
            trait=each.trait,
            plants=plants.take(rows),
            families=whole.families[rows],
            groups=whole.groups[rows],
            splits=list(own_splits.values()),
            warnings=whole.warnings + [about_trait(name, warning) for warning in each.warnings],
            records=each.records,
        )
        first = parts[-1].covariates.stop if parts else 0
        covariates = slice(first, first + each.observations.covariates.shape[1])
        parts.append(TraitCohort(cohort, rows, own_splits, covariates))
    return whole, parts


def cells_of(whole: Cohort, parts: list[TraitCohort]) -> Training:
    """Return the training on all traits together."""
    return replace(whole.training, column_names=tuple(part.cohort.trait.name for part in parts), products=None)


def _rarest_traits(members: list[np.ndarray]) -> np.ndarray | None:
    """Each plant's least scored trait, which the folds then share out evenly. None if all plants have the same."""
    rarest = np.zeros(max(rows.max() for rows in members) + 1, int)
    for trait in np.argsort([-len(rows) for rows in members], kind="stable"):
        rarest[members[trait]] = trait
    return rarest if np.ptp(rarest) else None


def _splits_of(trait: str, plants: np.ndarray, splits: list[Split]) -> dict[int, Split]:
    """The splits that hold out any of these plants, with their rows among them."""
    own = {}
    for place, split in enumerate(splits):
        train = np.flatnonzero(np.isin(plants, split.train))
        test = np.flatnonzero(np.isin(plants, split.test))
        if len(train) < MIN_TRAINING_SAMPLES:
            raise DataError(
                "too_few_to_train",
                "Holding out fold {fold!r} leaves {samples} plants with a score for {trait!r}, and {needed} are "
                "needed. Change `validation`.",
                fold=split.fold,
                samples=len(train),
                trait=trait,
                needed=MIN_TRAINING_SAMPLES,
            )
        if len(test):
            own[place] = Split(split.repeat, split.fold, train, test)
    return own
