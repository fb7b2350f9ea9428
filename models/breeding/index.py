"""One merit from several models' predictions: I = sum(weight * sign * (prediction - training mean) / unit).

Predictions are already shrunk by their reliability, so they are added as they are (Henderson 1963). The unit is the
trait's genetic standard deviation. That of the predictions would blow a poorly predicted trait up to full weight.
The genetic covariances act through the predictions of a joint model, and weighing by them again would count them twice.

A threshold model's breeding values are liabilities. A weight for each of the trait's units applies to the scores that
they lead to, and a weight for each genetic standard deviation to the liabilities themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.breeding.desired_gains import desired_gain_weights
from models.breeding.scales import LiabilityCurve
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.numerics.tiny import TINY
from models.prediction.predictions import VALUE_IN, Predictions
from models.prediction.predictor import Predictor, Uncertainty
from models.training.joint_reference import AimedReference

Figure = Literal["value", "breeding_value"]
Units = Literal["genetic_sd", "trait"]


FIGURES = "value", "breeding_value", "reliability", "probability_resistant"


@dataclass(frozen=True)
class ScoredTrait:
    """One model's predictions for the candidates, with the trait's weight in the index and its limits."""

    name: str
    predictor: Predictor
    curve: LiabilityCurve | None  # of a threshold model
    ids: list[str]
    figures: dict[str, np.ndarray]  # columns of `FIGURES`, with NaN where a plant has no prediction
    reasons: dict[int, str]  # by row, why it has none
    weight: float = 1
    cull_at: float | None = None
    min_probability_resistant: float | None = None
    desired_gain: float | None = None  # the index then derives the weight
    joint_training: str | None = None  # the same for traits whose models were fitted together

    @classmethod
    def of(
        cls,
        name: str,
        predictor: Predictor,
        predictions: Predictions,
        checks: Sequence[str] = (),
        weight: float = 1,
        cull_at: float | None = None,
        min_probability_resistant: float | None = None,
        desired_gain: float | None = None,
        joint_training: str | None = None,
    ) -> "ScoredTrait":
        """Return the trait for these candidates, followed by those `checks` that only the training set has."""
        candidates = slice(len(predictions))
        trained_checks = sorted(set(checks) - set(predictions.ids))
        if trained_checks:
            predictions = Predictions.joined([predictions, _predict_checks(predictor, trained_checks, name)])
        figures = {
            each: predictions.figures[each].astype(np.float64) for each in FIGURES if each in predictions.figures
        }
        figures |= _across_environments(predictor, predictions)
        for column in figures.values():
            column[list(predictions.reasons)] = np.nan
        curve = LiabilityCurve.of(predictor, figures["breeding_value"][candidates], figures["value"][candidates])
        return cls(
            name,
            predictor,
            curve,
            predictions.ids,
            figures,
            predictions.reasons,
            weight,
            cull_at,
            min_probability_resistant,
            desired_gain,
            joint_training,
        )

    @property
    def better(self) -> Literal["lower", "higher"]:
        return "higher" if self.predictor.sign > 0 else "lower"

    @property
    def has_dominance(self) -> bool:
        return "dominance_effect" in self.predictor.marker_effects


@dataclass(frozen=True)
class IndexComponent:
    """One trait's part in the index."""

    origin: float
    slope: float  # for each unit of the figure. With a curve, it is the usual slope
    stretch: float = 1.0  # the figure's units in one of the trait's, usually: 1, but for liabilities
    curve: LiabilityCurve | None = None  # where the component is of the scores that liabilities lead to

    @classmethod
    def of(cls, trait: ScoredTrait, figure: Figure, weight: float, units: Units) -> "IndexComponent":
        """Return the component that gives this figure of the trait its weight, with the training plants at 0."""
        predictor = trait.predictor
        plants = predictor.typical_plants
        trained = predictor.typical_values if figure == "value" else predictor.breeding_values(plants)
        curve = trait.curve if figure == "breeding_value" else None
        stretch = 1.0
        if curve and trained.std() > 0:
            stretch = trained.var(ddof=1) / max(np.cov(trained, predictor.typical_values)[0, 1], 1e-150)
        if units == "trait":
            origin = (curve.values(trained) if curve else trained).mean()
            return cls(float(origin), weight * predictor.sign / stretch, stretch, curve)
        variance = predictor.uncertainty.additive_variance * plants.self_kinship().mean()
        unit = max(stretch * np.sqrt(variance), trained.std())  # known markers add to what GBLUP's variance explains
        return cls(float(trained.mean()), weight * predictor.sign / max(unit, TINY), stretch)

    def of_predictions(self, predictions: np.ndarray, variances: np.ndarray | float = 0) -> np.ndarray:
        """Return what the trait adds to each plant's index or, with `variances`, to each family's mean index."""
        if self.curve:
            return (self.curve.means(predictions, variances) - self.origin) * self.slope * self.stretch
        return (predictions - self.origin) * self.slope


@dataclass(frozen=True)
class Index:
    """A selection index over several traits."""

    traits: list[ScoredTrait]
    components: list[IndexComponent]
    values: np.ndarray  # by plant. Higher is better, and NaN is for a plant that some model cannot score
    responses: list[float | None]  # each trait's gain in its own units, for a standard deviation of the index

    @classmethod
    def of(cls, traits: list[ScoredTrait], figures: list[Figure], units: Units, checks: Sequence[str] = ()) -> "Index":
        """Return the index that weighs one of the `figures` for each trait. Its traits bear the weights used."""
        in_own_units = _unweighted(traits, figures, "trait")
        competing = np.isfinite(in_own_units).all(axis=1) & ~np.isin(traits[0].ids, checks)
        if any(trait.desired_gain is not None for trait in traits):
            traits = _weighted_for_gains(traits, figures, units, competing)
        components = []
        parts = []
        for trait, figure in zip(traits, figures, strict=True):
            component = IndexComponent.of(trait, figure, trait.weight, units)
            components.append(component)
            parts.append(component.of_predictions(trait.figures[figure]))
        values = np.sum(parts, 0)
        return cls(traits, components, values, _responses(in_own_units[competing], values[competing]))

    @property
    def ids(self) -> list[str]:
        return self.traits[0].ids

    def joint_uncertainties(self) -> dict[tuple[int, ...], Uncertainty]:
        """Return, for the places of traits that were fitted together, the uncertainty of their part of the index."""
        uncertainties = {}
        for training in sorted({trait.joint_training for trait in self.traits if trait.joint_training}):
            places = tuple(place for place, trait in enumerate(self.traits) if trait.joint_training == training)
            aims = []
            for place in places:
                reference = self.traits[place].predictor.uncertainty.reference
                assert isinstance(reference, AimedReference)
                joint = reference.joint
                aims.append(self.components[place].slope * self.components[place].stretch * reference.aim)
            aim = np.sum(aims, axis=0)
            uncertainties[places] = Uncertainty(joint.aimed_at(aim), float(aim @ joint.genetic @ aim))
        return uncertainties

    def best_first(self) -> np.ndarray:
        """Return the plants' rows, the unscored last. Ties go by ID, so that the order of a file changes nothing."""
        return np.lexsort((np.array(self.ids), -self.values))


def _unweighted(traits: list[ScoredTrait], figures: list[Figure], units: Units) -> np.ndarray:
    """Return what each trait would add to the index with a weight of 1, as [plant, trait]."""
    return np.column_stack(
        [
            IndexComponent.of(trait, figure, 1, units).of_predictions(trait.figures[figure])
            for trait, figure in zip(traits, figures, strict=True)
        ]
    )


def _weighted_for_gains(
    traits: list[ScoredTrait], figures: list[Figure], units: Units, competing: np.ndarray
) -> list[ScoredTrait]:
    """Return the traits with the weights that give their desired gains. A trait with none is left free."""
    steered = [column for column, trait in enumerate(traits) if trait.desired_gain is not None]
    genetic_sds = [
        IndexComponent.of(trait, figure, 1, units).slope / IndexComponent.of(trait, figure, 1, "genetic_sd").slope
        for trait, figure in zip(traits, figures, strict=True)
    ]
    weights = np.zeros(len(traits))
    weights[steered] = desired_gain_weights(
        [traits[column].name for column in steered],
        _unweighted(traits, figures, units)[competing][:, steered],
        np.array([traits[column].desired_gain for column in steered]),
        np.array(genetic_sds)[steered],
    )
    return [replace(trait, weight=weight) for trait, weight in zip(traits, weights.tolist(), strict=True)]


def _responses(predictions: np.ndarray, index: np.ndarray) -> list[float | None]:
    """Return Cb / sqrt(b'Cb), for the covariance C of these predictions. An index that does not vary gives none."""
    if len(index) < 2 or np.ptp(index) == 0:
        return [None] * predictions.shape[1]
    standardised = (index - index.mean()) / index.std()
    return list((standardised @ predictions / len(index)).tolist())


def trained_apart(traits: list[ScoredTrait]) -> list[Notice]:
    """Return a warning if desired gains rest on predictions that knew nothing of each other's traits."""
    trainings = [trait.joint_training for trait in traits if trait.desired_gain is not None]
    if len(trainings) < 2 or (None not in trainings and len(set(trainings)) == 1):
        return []
    warning = Notice(
        "trained_apart",
        "These models were not fitted together, so it is their predicted gains that are in the desired proportions. "
        "The true gains of correlated traits may stray further from them than with gblup or auto models of one "
        "training on all the traits.",
    )
    return [warning]


def reasons_against(traits: list[ScoredTrait], min_reliability: float = 0) -> np.ndarray:
    """Return why each plant has no index or is culled, by the first limit that it fails. It is "" for the rest."""
    reasons = np.full(len(traits[0].ids), "", object)
    for trait in reversed(traits):
        if trait.weight:
            fails = trait.figures["reliability"] < min_reliability
            reasons[fails] = Notice(
                "low_reliability",
                "Reliability for {trait} is under {limit:g}.",
                trait=trait.name,
                limit=min_reliability,
            )
        if trait.min_probability_resistant is not None:
            fails = trait.figures["probability_resistant"] < trait.min_probability_resistant
            reasons[fails] = Notice(
                "low_chance_of_resistance",
                "Chance of resistance to {trait} is under {limit:g}.",
                trait=trait.name,
                limit=trait.min_probability_resistant,
            )
        if trait.cull_at is not None:
            fails = trait.predictor.sign * (trait.figures["value"] - trait.cull_at) < 0
            reasons[fails] = Notice(
                "worse_than_limit", "{trait} is worse than {limit:g}.", trait=trait.name, limit=trait.cull_at
            )
    for trait in traits:
        reasons[list(trait.reasons)] = list(trait.reasons.values())
    return reasons


def trait_columns(traits: list[ScoredTrait], figures: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return each trait's figures as the columns of one table. With several traits, they bear the traits' names."""
    return {
        f"{trait.name} {name}" if len(traits) > 1 else name: cells
        for trait, own in zip(traits, figures, strict=True)
        for name, cells in own.items()
    }


def _across_environments(predictor: Predictor, predictions: Predictions) -> dict[str, np.ndarray]:
    """Return the columns of the plants' stability and, if an aim names several environments, their value in each."""
    figures = predictions.by_environment
    if not figures or figures.stabilities is None:
        return {}
    shown = ("stability_sd", VALUE_IN) if predictor.aim else "stability_sd"
    return {name: cells.copy() for name, cells in figures.columns().items() if name.startswith(shown)}


def _predict_checks(predictor: Predictor, ids: list[str], trait: str) -> Predictions:
    """Return the predictions of these training plants."""
    training = predictor.training
    absent = sorted(set(ids) - set(training.samples))
    if absent:
        raise DataError(
            "unknown_checks",
            "`checks`: {checks} is among neither the candidates nor the plants trained for {trait!r}.",
            checks=absent,
            trait=trait,
        )
    calls = training.calls[[training.samples.index(id) for id in ids]]
    checks = Genotypes(ids, training.markers, calls, training.ploidy)
    predictions, _ = predictor.score(checks, AlleleSettings(trust_coding=True))
    return predictions
