"""What a training knows of each plant's trait: a value, its weight and covariates, and the raw scores behind it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.observations import Observations
from models.fitting.scores import Factor, Scores
from models.numerics.levels import count, crossed, group_means, indicators, nests, representatives
from models.trials.adjustment import Components, adjust
from models.trials.cells import Cells
from models.trials.design import Design, Term, Trial
from models.trials.groupings import GroupTest
from models.trials.records import Records
from models.trials.score_sheet import GROUP, ScoreSheet
from models.trials.trait import ScoreScale, Trait
from models.trials.unfitted_columns import UnfittedColumns

MAX_COVARIATES = 200  # a design with more columns than this, or than half the plants, is adjusted for beforehand


@dataclass(frozen=True)
class AdjustedValues:
    observations: Observations  # one for each plant or, with environments, for each of its cells
    adjusted: np.ndarray  # each record, less the effects that were removed beforehand
    scores: Scores | None = None  # of an ordinal or binary trait, without environments
    components: Components | None = None
    environment_components: dict[str, Components] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TraitRecords:
    """A trait's records with their design. Values can be made from all of them, or from a fold's."""

    sheet: ScoreSheet
    records: Records
    trait: Trait
    numbers: np.ndarray  # each of the sheet's plants' place in the training, or -1
    has_design: bool
    environments: np.ndarray | None  # each record's, if they are modelled
    environment_names: list[str]

    @property
    def trial(self) -> Trial:
        return self.records.trial

    @property
    def plants(self) -> np.ndarray:
        """Each record's plant in the training, or -1."""
        return self.numbers[self.trial.plants]

    def labels(self, column: str) -> np.ndarray:
        """Return each record's label in a column. Only those of plants outside the training may be blank."""
        sheet = self.sheet
        of_score = self.records.of_score
        sheet.take(self.numbers[sheet.plants] >= 0).factor([column])
        labels = sheet.labels(column)
        of_record = labels[representatives(of_score)]
        differs = labels != of_record[of_score]
        if differs.any():
            raise DataError(
                "plot_with_two_labels",
                "{subject} has scores that are combined into one value, but differ in {column!r}, which `validation` "
                "divides them by. Name that column among the fixed terms of `design`.",
                subject=sheet.subject(int(differs.argmax()), column),
                column=column,
            )
        return of_record

    def take(self, kept: np.ndarray) -> "TraitRecords":
        """Return the records that `kept` marks."""
        return replace(
            self,
            sheet=self.sheet.take(kept[self.records.of_score]),
            records=self.records.take(kept),
            numbers=self.numbers[np.unique(self.trial.plants[kept])],
            environments=None if self.environments is None else self.environments[kept],
        )

    def values(self, progress: Callable[[float], None] = lambda share: None, is_fold: bool = False) -> AdjustedValues:
        """Return the values of the training's plants, which keep their numbers."""
        if self.environments is None:
            return self._by_plant(progress)
        cells = Cells.of(self.trial, self.environments, self.environment_names, progress, is_fold)
        observations = cells.of_plants(self.numbers)
        return AdjustedValues(
            observations, cells.adjusted, environment_components=cells.components, warnings=cells.warnings
        )

    def _by_plant(self, progress: Callable[[float], None]) -> AdjustedValues:
        trial = self.trial
        chosen = self.numbers >= 0

        def of_plants(values: np.ndarray, weights: np.ndarray, covariates: np.ndarray | None = None) -> Observations:
            return Observations.of(values[chosen], self.numbers[chosen], weight=weights[chosen], covariates=covariates)

        if _is_one_stage(trial, int(chosen.sum())):
            observations = of_plants(trial.y, trial.weights, _covariates(trial, chosen))
            return AdjustedValues(observations, trial.y, self._scores([]))
        if not self.has_design and trial.is_balanced:
            means = np.bincount(trial.plants, trial.y) / np.bincount(trial.plants)
            return AdjustedValues(of_plants(means, np.ones(len(means))), trial.y, self._scores([]))
        adjustment = adjust(trial, progress)
        observations = of_plants(adjustment.values, adjustment.weights, _unlinked_groups(trial, chosen))
        scores = self._scores(adjustment.random)
        return AdjustedValues(
            observations, adjustment.records, scores, adjustment.components, warnings=adjustment.warnings
        )

    def _scores(self, random: list[Term]) -> Scores | None:
        if self.trait.type == "continuous":
            return None
        chosen = self.numbers >= 0
        places = np.where(chosen, np.cumsum(chosen) - 1, -1)
        return _raw_scores(self.sheet, self.trait, self.records, random, places)


@dataclass(frozen=True, kw_only=True)
class PlantValues(AdjustedValues):
    trait: Trait
    score_scale: ScoreScale
    records: TraitRecords


def plant_values(
    sheet: ScoreSheet,
    ids: list[str],
    design: Design | None,
    test: GroupTest,
    progress: Callable[[float], None],
    environment_column: str | None = None,
) -> PlantValues:
    """Return an observation for each of these plants, or for each in each environment, from its records and the design.

    A design is fitted to every record, since checks connect trials whether or not they were genotyped.
    """
    trait = sheet.scoring
    assert isinstance(trait, Trait)
    if environment_column is not None:
        design = design or _implied_design(sheet)
    sheet = sheet if design else sheet.of_plants(ids)
    unfitted = UnfittedColumns.of(sheet, design or _implied_design(sheet), environment_column)
    records = unfitted.records
    warnings = unfitted.warnings
    if sheet.is_adjusted and trait.type != "continuous":
        trait = _as_continuous(trait)
        warnings.append(Notice("adjusted_values_continuous", "Adjusted values are no scores: fitted as continuous."))

    numbers = sheet.numbers_among(ids)
    environments = None
    names: list[str] = []
    if environment_column is not None:
        of_score, names = sheet.named_factor(environment_column)
        environments = of_score[representatives(records.of_score)]
    has_design = design is not None or not unfitted.layout.is_empty
    trait_records = TraitRecords(sheet, records, trait, numbers, has_design, environments, names)
    values = trait_records.values(progress)

    observations = values.observations
    unfitted.refuse_unlike_groups(np.flatnonzero(numbers >= 0), _plant_deviations(observations), test)
    if design is None and trait.combine is None:
        unfitted.refuse_repeated_scores()

    score_scale = records.score_scale(sheet)
    trait = trait.checked(sheet.scores, observations.value, score_scale)
    trait = trait.model_copy(update={"season_days": records.season_days})
    values = replace(values, warnings=warnings + values.warnings)
    return PlantValues(**vars(values), trait=trait, score_scale=score_scale, records=trait_records)


def _plant_deviations(observations: Observations) -> np.ndarray:
    """Each plant's value without the covariates' effects or, from cells, its mean deviation within environments."""
    y = observations.value
    if observations.environment.any():
        deviations = y - group_means(y, observations.environment)
        return np.bincount(observations.plant, deviations) / np.bincount(observations.plant)
    return y - observations.covariates @ np.linalg.lstsq(observations.covariates, y)[0]


def _unlinked_groups(trial: Trial, chosen: np.ndarray) -> np.ndarray:
    """Covariates for the parts of a trial that no plant links, so that the markers compare what the records cannot."""
    groups = crossed(trial.groups[chosen])
    if count(groups) - 1 > _most_covariates(len(groups)):
        return np.zeros((len(groups), 0))
    return _centred(indicators(groups))


def _implied_design(sheet: ScoreSheet) -> Design:
    return Design(fixed=[GROUP] if GROUP in sheet.phenotypes.columns else [])


def _as_continuous(trait: Trait) -> Trait:
    if trait.type == "binary":
        raise DataError(
            "adjusted_values_not_binary",
            "{column!r} holds adjusted values, which are not binary. Leave out `trait.type` and set "
            "`trait.resistant_at` to the better score, or train on the parent dataset with a `design`.",
            column=trait.columns[0],
        )
    return trait.model_copy(update={"type": "continuous", "levels": None})


def _is_one_stage(trial: Trial, plants: int) -> bool:
    """Whether the genomic model can fit the design itself."""
    columns = len(trial.covariates) + sum(count(term.levels) - 1 for term in trial.fixed if term.role != "plant")
    only_plant = all(term.role == "plant" for term in trial.random)
    return not trial.replicated and only_plant and columns <= _most_covariates(plants)


def _most_covariates(plants: int) -> int:
    return min(MAX_COVARIATES, plants // 2)


def _covariates(trial: Trial, records: np.ndarray) -> np.ndarray:
    factors = [crossed(term.levels[records]) for term in trial.fixed if term.role != "plant"]
    return _centred(np.column_stack([trial.slopes[records], *map(indicators, factors)]))


def _centred(columns: np.ndarray) -> np.ndarray:
    varying = columns[:, np.ptp(columns, axis=0) > 0]
    return varying - varying.mean(axis=0)


def _raw_scores(sheet: ScoreSheet, trait: Trait, records: Records, random: list[Term], numbers: np.ndarray) -> Scores:
    """A plot's maximum is a score. Its mean is not, so the evaluations stand in for it, and the plot is a factor."""
    trial = records.trial
    values, _ = records.averaged(sheet)
    record = records.of_score if trait.combine == "mean" else np.arange(len(trial.y))
    order = np.lexsort((values, record))
    order = order[numbers[trial.plants[record[order]]] >= 0]
    values = values[order]
    record = record[order]
    plants = numbers[trial.plants[record]]

    def factors(terms: list[Term], is_random: bool) -> list[Factor]:
        every = [crossed(term.levels[record]) for term in terms if term.role in ("removed", "error")]
        return [Factor(levels, is_random) for levels in every if count(levels) > 1]

    effects = factors(trial.fixed, False) + factors(random, True)
    if count(plants) < len(plants):
        effects.append(Factor(plants, True))
    plots = crossed(record)
    if count(plots) < len(plots) and not nests(plants, plots):
        effects.append(Factor(plots, True))
    weights = trial.weights[record] / trial.weights[record].mean()
    return Scores(trait.scale(sheet.scores), values, plants, weights, _centred(trial.slopes[record]), effects)
