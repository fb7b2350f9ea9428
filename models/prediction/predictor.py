"""A trained model: all that is needed to score a seedling."""

from collections.abc import Callable
from dataclasses import field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.base.record import Record
from models.genotypes.alignment import Alignment, AlleleSettings, align
from models.genotypes.genotypes import MISSING, Genotypes
from models.genotypes.kernels import call_rates
from models.genotypes.matching import AlleleFit, Matcher
from models.genotypes.panel import Panel
from models.genotypes.plants import Plants
from models.imputation.imputer import Imputer
from models.methods.gblup import GblupFit, JointGblupFit
from models.numerics.threads import blocks
from models.numerics.tiny import TINY
from models.prediction.environments import Aim, Environments
from models.prediction.fractions import doubting_fractions, has_whole_calls
from models.prediction.gaps import Imputation, impute_candidates, imputer_of, known_share
from models.prediction.held_out_cells import HeldOutCells
from models.prediction.predictions import Predictions
from models.training.column_fits import PooledFit
from models.training.contract import Fit
from models.training.joint import JointFit
from models.training.linear import Linear
from models.training.reference import EffectCovariance, TrainingPlants
from models.validation.calibration import Calibration

MIN_INFORMATION = 0.01  # the share of the variance that a candidate's calls must tell
FEW_CALLS = 15  # with fewer, one wrong call can decide a value, and little would show a reversed coding
MIN_INFORMATION_OF_FEW = 0.5
MIN_CALL_RATE = 0.5  # always enough, and needed where gaps are not imputed and so pull a value toward the mean
MIN_FITTING = 0.5  # of the markers that a file shares with the model. With fewer, its alleles are misread
NEARLY_WHOLE = 0.1  # how far from a whole number a known marker's dosage may be, and still count as its call
CANDIDATES_AT_ONCE = 1024
MOST_TYPICAL = 2000
PLANTS_TRIED = 4  # of the training set, to see whether a file's markers can tell enough


class TrainingSet(Record, tag="training_set"):
    plants: Plants
    ids: list[str] | None  # a candidate with one of them is a check of the coding. The oldest models have none
    records: np.ndarray | None = None  # each plant's number of them. Release 0.1.0 did not count them


class Uncertainty(Record, tag="uncertainty"):
    """How well the training set determines breeding values, by an additive mixed model."""

    reference: TrainingPlants
    additive_variance: float

    def effect_covariance(self) -> EffectCovariance:
        """Return the covariance of the errors of the marker effects."""
        return self.reference.effect_covariance(self.additive_variance)


class Predictor(Record, tag="trained_model"):
    """A fit, with the panel that candidates are put on and all that turns its values into predictions."""

    panel: Panel
    fit: Fit
    training_set: TrainingSet
    uncertainty: Uncertainty
    fallback_effects: Linear  # of the markers, for a fit that has none of its own
    sign: int = 1
    calibration: Calibration | None = None
    known_markers: list[int] = field(default_factory=list)  # columns of the panel that a candidate needs a call for
    resistant_scores: list[float] | None = None  # where a plant is resistant by a single score
    imputation: Imputation = "auto"
    environments: Environments | None = None
    aim: Aim | None = None  # only in what `aimed_at` returns, which is not stored

    @classmethod
    def beside_gblup(
        cls,
        panel: Panel,
        fit: Fit,
        gblup: GblupFit,
        ids: list[str] | None = None,
        records: np.ndarray | None = None,
        **fields: Any,
    ) -> "Predictor":
        """Return a model of any fit, with the reliabilities and the fallback effects of GBLUP on the same plants."""
        training_set = TrainingSet(gblup.reference.plants, ids, records)
        uncertainty = Uncertainty(gblup.reference, gblup.additive_variance)
        return cls(panel, fit, training_set, uncertainty, gblup.linear, **fields)

    @classmethod
    def of_environments(
        cls,
        panel: Panel,
        fit: JointFit,
        gblup: JointGblupFit,
        ids: list[str] | None,
        names: list[str],
        held_out: HeldOutCells | None = None,
        sign: int = 1,
        **fields: Any,
    ) -> "Predictor":
        """Return a model of a fit across environments. Its overall figures are those of their mean."""
        levels = fit.predict_columns(gblup.reference.plants.thinned(MOST_TYPICAL)).mean(axis=0)
        environments = Environments(names, gblup, levels, held_out)
        overall = gblup.aimed_at(environments.even_shares)
        calibration = held_out.calibration(environments.even_shares, sign) if held_out else None
        return cls.beside_gblup(
            panel, fit, overall, ids, sign=sign, calibration=calibration, environments=environments, **fields
        )

    def aimed_at(self, shares: np.ndarray) -> "Predictor":
        """Return the model of a weighted mean of the environments. All of its figures are for that aim."""
        assert self.environments
        fit = self._aim.fit
        gblup = self.environments.gblup.aimed_at(shares)
        held_out = self.environments.held_out
        return replace(
            self,
            fit=fit.aimed_at(shares),
            uncertainty=Uncertainty(gblup.reference, gblup.additive_variance),
            fallback_effects=gblup.linear,
            calibration=held_out.calibration(shares, self.sign) if held_out else None,
            aim=Aim(fit, shares),
        )

    @property
    def _aim(self) -> Aim:
        if self.aim:
            return self.aim
        assert self.environments and isinstance(self.fit, JointFit)
        return Aim(self.fit, self.environments.even_shares)

    @property
    def shares(self) -> dict[str, float] | None:
        """Of each environment that counts toward its values, if it has any."""
        if not self.environments:
            return None
        shares = zip(self.environments.names, self._aim.shares.tolist(), strict=True)
        return {name: share for name, share in shares if share}

    @property
    def pools_environments(self) -> bool:
        """Whether its environments differ only in their levels, as they do for a method that cannot model them."""
        return self.environments is not None and isinstance(self._aim.fit, PooledFit)

    @cached_property
    def marker_effects(self) -> dict[str, np.ndarray]:
        """Columns by marker. `effect` is the fit's own additive effect, or else the fallback."""
        own = self.fit.marker_effects()
        return own if "effect" in own else self.fallback_effects.columns() | own

    @cached_property
    def training(self) -> Genotypes:
        """The training plants' calls on the panel."""
        calls = self.training_set.plants.population.calls
        return Genotypes(self.training_set.ids or [""] * len(calls), self.panel.markers, calls, self.panel.ploidy)

    @cached_property
    def typical_plants(self) -> Plants:
        """Enough of the training plants to set a scale by."""
        return self.training_set.plants.thinned(MOST_TYPICAL)

    @cached_property
    def typical_values(self) -> np.ndarray:
        """The values predicted for the `typical_plants`."""
        plants = self.typical_plants
        return np.concatenate([self.fit.predict(plants.take(rows)) for rows in blocks(len(plants), 500)])

    @cached_property
    def is_ordinal(self) -> bool:
        """Whether it predicts the probability of each score."""
        return bool(self.fit.forecast(self.typical_plants.thinned(1)).score_probabilities)

    def breeding_values(self, plants: Plants) -> np.ndarray:
        """Return the plants' summed additive effects, as deviations from the training mean."""
        return plants.times(self.marker_effects["effect"])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher()

    def score(
        self,
        genotypes: Genotypes,
        allele_settings: AlleleSettings,
        progress: Callable[[float], None] = lambda share: None,
    ) -> tuple[Predictions, Alignment]:
        """Return a prediction for each sample in order, and how the markers matched."""
        alignment = align(self.training, genotypes, allele_settings, self._matcher)
        if not self._has_enough_markers(alignment):
            raise self._too_few_markers(genotypes, alignment)
        parts = []
        for block in blocks(len(genotypes.samples), CANDIDATES_AT_ONCE):
            progress(block.start / len(genotypes.samples))
            calls = alignment.matching.calls(genotypes, np.arange(block.start, block.stop))
            plants = self.filled(calls)
            rates = call_rates(calls)
            parts.append(self._predictions(genotypes.samples[block], plants, rates, self._reasons(plants, rates)))
        return Predictions.joined(parts), alignment

    def score_training_plants(self) -> Predictions:
        """Return a prediction for each training plant, with its gaps filled as they were in training."""
        plants = self.training_set.plants
        rates = call_rates(self.training.calls)
        ids = self.training.samples
        parts = blocks(len(plants), CANDIDATES_AT_ONCE)
        return Predictions.joined([self._predictions(ids[rows], plants.take(rows), rates[rows], {}) for rows in parts])

    def plants_of(
        self, genotypes: Genotypes, allele_settings: AlleleSettings, rows: np.ndarray | None = None
    ) -> Plants:
        """Return all the samples at once, or these rows, on this model's markers and with their gaps filled."""
        matching = align(self.training, genotypes, allele_settings, self._matcher).matching
        return self.filled(matching.calls(genotypes, np.arange(len(genotypes.samples)) if rows is None else rows))

    def filled(self, calls: np.ndarray) -> Plants:
        """Return calls on the panel as plants, with their gaps filled in this model's way."""
        if self.imputation == "mean" or calls.min() >= 0:
            plants = self.panel.plants(calls)
        else:
            plants = impute_candidates(self._imputer, self.panel, calls)
        if calls.dtype.kind == "f" and self._expects_whole_calls:
            return doubting_fractions(self.panel, plants)
        return plants

    @cached_property
    def _expects_whole_calls(self) -> bool:
        return has_whole_calls(self.training_set.plants)

    @cached_property
    def _imputer(self) -> Imputer:
        return imputer_of(self.panel, self.training_set.plants)

    def _has_enough_markers(self, alignment: Alignment) -> bool:
        """Whether their alleles fit, and a plant with a call at each would get a value."""
        counts = alignment.markers
        if counts.matched >= MIN_CALL_RATE * len(self.panel.means):
            return True
        if self.imputation == "mean" or counts.matched <= MIN_FITTING * (len(self.panel.means) - counts.absent):
            return False
        # Several are tried, since one with many gaps of its own may pass for a stranger.
        usual = np.rint(self.typical_plants.thinned(PLANTS_TRIED).centred() + self.panel.means)
        on_their_markers = np.where(alignment.matching.usable, usual, MISSING).astype(np.int8)
        return bool(self._information(self.filled(on_their_markers)).max() >= _information_needed(counts.matched))

    def _information(self, plants: Plants) -> np.ndarray:
        """The share that each plant's calls tell: of the markers' variance or, if more, of their effects'."""
        return np.maximum(known_share(plants, self.panel.variances), known_share(plants, self._effect_variances))

    @cached_property
    def _effect_variances(self) -> np.ndarray:
        """What each marker alone adds to the variance of breeding values."""
        return self.panel.variances * self.marker_effects["effect"] ** 2

    def _value_variances(self, plants: Plants) -> np.ndarray | float:
        """Roughly, how far the values that complete calls would give vary about the imputed plants' values.

        Errors at unlinked markers just add up. Where markers are linked, values rest on long stretches, which are the
        last to be lost: the share of their variance is then near the cube of that of the markers'.
        """
        if self.imputation == "mean" or not plants.are_in_doubt:
            return 0
        if_unlinked = plants.unknown_total(self._effect_variances) / self._breeding_variance
        if_linked = (1 - known_share(plants, self.panel.variances)) ** 3
        return np.minimum(np.maximum(if_unlinked, if_linked), 1) * self.typical_values.var()

    @cached_property
    def _breeding_variance(self) -> float:
        return max(float(self.breeding_values(self.typical_plants).var()), TINY)

    def _too_few_markers(self, genotypes: Genotypes, alignment: Alignment) -> DataError:
        names = self.panel.markers.names
        counts = alignment.markers
        return DataError(
            "too_few_usable_markers",
            "Only {matched} of the model's {markers} markers can be used, and they tell too little: "
            "{absent} are absent and {conflicting} have other alleles ({lacking}). {remedy}",
            matched=counts.matched,
            markers=len(names),
            absent=counts.absent,
            conflicting=counts.conflicting + counts.ambiguous,
            lacking=[names[marker] for marker in np.flatnonzero(~alignment.matching.usable)],
            remedy=self._remedy_for_markers(genotypes, alignment),
        )

    def _remedy_for_markers(self, genotypes: Genotypes, alignment: Alignment) -> Notice:
        ours = self.panel.markers
        counts = alignment.markers
        misfits = counts.conflicting + counts.ambiguous
        if misfits < min(counts.absent, max(counts.matched, 1)):
            if len(set(ours.names).intersection(genotypes.samples)) > counts.matched:
                return Notice(
                    "samples_named_like_markers",
                    "The file's samples are named like the markers: set `orientation` to the other one.",
                )
            if self.imputation == "mean" and counts.matched:
                return Notice(
                    "model_does_not_impute",
                    "This model fills gaps with means, so it needs half of its markers. Train without `imputation`.",
                )
            return Notice(
                "other_panel",
                "Markers match by name, or else by chromosome and base pair: send more of the model's, from all over "
                "the genome.",
            )
        if not any(ours.counted):
            return Notice(
                "model_has_no_alleles",
                "The model's dosages named no alleles, so it cannot read letters. Train it with a map that does.",
            )
        if alignment.matching.has(AlleleFit.OTHER_STRAND).any():
            return Notice(
                "other_strand", "If the calls are on the other strand, set `strand` to {strand}.", strand="`opposite`"
            )
        return Notice(
            "other_alleles",
            "The model's alleles are like {other}/{counted}: code these alike, with any `parents`.",
            other=ours.other[0],
            counted=ours.counted[0],
        )

    def _predictions(self, ids: list[str], plants: Plants, rates: np.ndarray, reasons: dict[int, str]) -> Predictions:
        forecast = self.fit.forecast(plants)
        by_environment = None
        if self.environments:
            by_environment, reliabilities = self.environments.figures(self._aim, plants, self.panel.variances)
        else:
            reliabilities = self.uncertainty.reference.reliabilities(plants, self.panel.variances)
        columns = {
            "value": forecast.values,
            "breeding_value": self.breeding_values(plants),
            "reliability": reliabilities,
        }
        if forecast.intervals is not None:
            columns["value_low"], columns["value_high"] = forecast.intervals.T
        by_score = forecast.score_probabilities
        if self.calibration:
            merits = self.sign * forecast.values
            columns["probability_resistant"] = self.calibration.probabilities(merits, self._value_variances(plants))
            if by_score and self.resistant_scores:
                by_score = _calibrated_scores(by_score, self.resistant_scores, columns["probability_resistant"])
        return Predictions(ids, rates, columns, by_score or {}, reasons, by_environment)

    def _reasons(self, plants: Plants, rates: np.ndarray) -> dict[int, str]:
        """Return, by row, why a candidate gets no value."""
        names = self.panel.markers.names
        known = plants.population.calls[:, self.known_markers]
        is_lacking = known < 0
        if plants.population.fraction_doubts is not None:
            is_lacking |= np.abs(known - np.rint(known)) > NEARLY_WHOLE
        information = self._information(plants) if plants.are_in_doubt else np.ones(len(plants))
        fractions = plants.fraction_total(np.ones(len(names)))
        reasons: dict[int, str] = {}
        for row, rate in enumerate(rates.tolist()):
            lacking = [names[column] for column in compress(self.known_markers, is_lacking[row])]
            called = round(rate * len(names))
            whole = called - int(fractions[row])
            if self.imputation == "mean" and rate < MIN_CALL_RATE:
                reasons[row] = Notice(
                    "too_few_calls",
                    "It has calls for {called} of the model's {markers} markers, and {needed:.0%} are needed. "
                    "Genotype it again.",
                    called=called,
                    markers=len(names),
                    needed=MIN_CALL_RATE,
                )
            elif whole < MIN_CALL_RATE * len(names) and information[row] < _information_needed(whole):
                reasons[row] = Notice(
                    "too_few_calls",
                    "Its calls for {called} of the model's {markers} markers tell too little: {known:.1%} of its "
                    "genotype. Genotype it again.",
                    called=whole,
                    markers=len(names),
                    known=information[row],
                )
            elif lacking:
                reasons[row] = Notice(
                    "known_marker_not_called",
                    "It has no call for the known marker {markers}. Genotype it again.",
                    markers=lacking,
                )
        return reasons


def _information_needed(calls: int) -> float:
    return MIN_INFORMATION if calls >= FEW_CALLS else MIN_INFORMATION_OF_FEW


def _calibrated_scores(
    by_score: dict[float, np.ndarray], resistant: list[float], calibrated: np.ndarray
) -> dict[float, np.ndarray]:
    """Return the scores' probabilities, scaled so that the resistant ones add up to the calibrated probability."""
    totals = {side: sum(p for score, p in by_score.items() if (score in resistant) == side) for side in (True, False)}
    targets = {True: calibrated, False: 1 - calibrated}
    return {score: p * targets[score in resistant] / totals[score in resistant] for score, p in by_score.items()}
