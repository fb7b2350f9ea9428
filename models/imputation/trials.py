"""Hiding known calls of reference plants, to learn how to weigh the imputers and how much they leave unknown.

The Gaussian imputers are learned again without the plants on trial, and copying is barred from the plant itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from models.genotypes.genotypes import MISSING
from models.imputation.calibration import Calibration
from models.imputation.copying import CopyingImputer
from models.imputation.field import Field
from models.imputation.kriging import Kriging, Taper
from models.imputation.likeness import Fits, Likeness
from models.imputation.reference import Reference
from models.numerics.threads import blocks

FOLDS = 5
MOST_HELD_OUT = 96  # plants in a fold
ENOUGH_PLANTS = 48
ENOUGH_CALLS = 30_000
STRETCHES = 6  # of the genome, which stand for all of it in the field's trials
STRETCH = 800  # markers
MOST_HIDDEN = 40_000  # calls, that a calibration is fitted to
ENOUGH_MARKERS = 200  # in all the panels tried at one size, lest the result hang on which they are
MOST_PANELS = 6
SMALLEST_PANEL = 8
TAPER_PANEL = 250  # markers
SHAPES = (Taper(0.15, 0.5, 0.3), Taper(0.15, 0.0, 1.0), Taper(0.15, 0.9, 0.3), Taper(0.15, 1.0, 1.5))
OTHER_FLOORS = (0.03, 0.4)


def folds(reference: Reference) -> list[slice]:
    """Return the plants to hold out in turn. A large reference needs only one fold."""
    size = min(-(-reference.plants // FOLDS), MOST_HELD_OUT)
    wanted = max(ENOUGH_PLANTS, ENOUGH_CALLS // len(reference.columns))
    return blocks(reference.plants - 1, size)[: min(-(-wanted // size), FOLDS)]


@dataclass(frozen=True)
class _Hidden:
    """Some plants with calls hidden, and a Gaussian imputer's estimates at some of the reference's markers."""

    rows: np.ndarray
    shown: np.ndarray
    markers: np.ndarray
    means: np.ndarray  # of every marker, without these plants
    estimates: list[np.ndarray]


class Trials:
    """Each result is computed when first asked for, from a seed of its own."""

    def __init__(
        self,
        calls: np.ndarray,
        ploidy: int,
        reference: Reference,
        places: np.ndarray,
        held_out: list[slice],
        copying: CopyingImputer | None,
    ) -> None:
        self._held_out = held_out
        self._calls = calls
        self._ploidy = ploidy
        self._reference = reference
        self._places = places
        self._copying = copying
        self._by_rate: dict[float, Calibration] = {}
        self._by_size: dict[int, tuple[Calibration, float, Likeness]] = {}

    def scattered(self, rate: float) -> Calibration:
        """Return the field's calibration for rows that have this share of the calls, at random."""
        if rate not in self._by_rate:
            random = np.random.default_rng(0)
            trials = self._on_field(lambda shape: random.random(shape, np.float32) >= rate, self._stretches)
            self._by_rate[rate] = self._calibration(trials)
        return self._by_rate[rate]

    @cached_property
    def long_gap(self) -> Calibration:
        """The field's calibration for rows that have only half of the genome, far from that half."""
        is_hidden = np.ones(self._calls.shape[1], bool)
        is_hidden[self._reference.columns[self._stretches[: len(self._stretches) // 2]]] = False
        last_quarter = self._stretches[len(self._stretches) * 3 // 4 :]
        trials = self._on_field(lambda shape: np.broadcast_to(is_hidden, shape), last_quarter)
        return self._calibration(trials, trust=0)  # no plant may have calls in both parts, to show that one tells

    def panel(self, size: int) -> tuple[Calibration, float, Likeness]:
        """Return kriging's calibration for so many spaced markers, and by what factor it understates its own success.

        That is a ratio of odds, of the share of the gaps' variance recovered to the share that C explains. A taper
        makes it 2 to 4, whatever the size. Last comes how well relatives fit C.
        """
        size = max(size, min(SMALLEST_PANEL, len(self._places) // 8))
        if size not in self._by_size:
            trials, expected, fits = self._on_panel(size, self.taper)
            calibration = self._calibration(trials)
            ratio = (1 - calibration.error) * (1 - expected) / max(calibration.error * expected, 1e-9)
            self._by_size[size] = calibration, ratio, Likeness.among(fits)
        return self._by_size[size]

    @cached_property
    def taper(self) -> Taper:
        """The taper under which kriging best recovers the rest from a panel."""
        size = int(np.clip(len(self._places) // 8, 1, TAPER_PANEL))

        @cache
        def recovered(taper: Taper) -> float:
            truth, means, estimates, _ = self._pooled(self._on_panel(size, taper)[0], None)
            return float(np.dot(truth - means, estimates - means) / (np.linalg.norm(estimates - means) + 1e-6))

        shape = max(SHAPES, key=recovered)
        return max([shape, *(replace(shape, floor=floor) for floor in OTHER_FLOORS)], key=recovered)

    def _on_field(self, hide: Callable[[tuple[int, ...]], np.ndarray], markers: np.ndarray) -> list[_Hidden]:
        """Return the folds' trials at some markers, without the calls that `hide` marks."""
        trials = []
        for (rows, rest), field in zip(self._folds, self._fields, strict=True):
            shown = self._calls[rows]
            shown[hide(shown.shape)] = MISSING
            estimates = field.estimate(shown).take(rest.columns[markers], axis=2)
            trials.append(_Hidden(rows, shown, markers, rest.means, list(estimates)))
        return trials

    def _on_panel(self, size: int, taper: Taper) -> tuple[list[_Hidden], float, list[Fits]]:
        """Return the folds' trials, the mean share that kriging expected to explain, and the plants' fits."""
        trials = []
        shares = []
        fits = []
        turns = self._folds * int(np.clip(ENOUGH_MARKERS // (size * len(self._folds)), 1, MOST_PANELS))
        for turn, (rows, rest) in enumerate(turns):
            spaced = (np.arange(size) + (turn + 0.5) / len(turns)) * len(self._places) / size
            columns = rest.columns[spaced.astype(int)]
            shown = np.full((len(rows), self._calls.shape[1]), MISSING, self._calls.dtype)
            shown[:, columns] = self._calls[np.ix_(rows, columns)]
            kriging = Kriging(rest, self._places, taper)
            estimates, expected, their_fits = kriging.at_targets(shown)
            trials.append(_Hidden(rows, shown, kriging.targets, rest.means, list(estimates)))
            shares.append(expected.mean())
            fits.append(their_fits)
        return trials, float(np.mean(shares)), fits

    def _calibration(self, trials: list[_Hidden], trust: float = 1) -> Calibration:
        pooled = self._pooled(trials, self._copying)
        truth, means, *estimates = pooled[:, :: pooled.shape[1] // MOST_HIDDEN + 1]
        return Calibration.fit(truth, means, estimates, self._ploidy, trust)

    def _pooled(self, trials: list[_Hidden], copying: CopyingImputer | None) -> np.ndarray:
        """Return a column for each hidden call: the call, its marker's mean, and each imputer's estimate."""
        parts = []
        for trial in trials:
            columns = self._reference.columns[trial.markers]
            truth = self._calls[np.ix_(trial.rows, columns)]
            layers = [truth, np.broadcast_to(trial.means[trial.markers], truth.shape), *trial.estimates]
            if copying:
                copied = copying.fill(trial.shown, trial.rows)[:, columns]
                layers.append(np.where(copying.placed[columns], copied, trial.estimates[0]))
            hidden = (truth >= 0) & (trial.shown[:, columns] < 0)
            hidden[trial.shown.max(axis=1) < 0] = False  # with no call shown, estimates differ only by artefacts
            parts.append([layer[hidden] for layer in layers])
        return np.hstack(parts)

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, Reference]]:
        """The rows held out, and the reference without them."""
        reference = self._reference
        everyone = np.arange(reference.plants)
        return [(reference.rows[held], reference.of_plants(np.delete(everyone, held))) for held in self._held_out]

    @cached_property
    def _stretches(self) -> np.ndarray:
        return np.concatenate([part[:STRETCH] for part in np.array_split(np.arange(len(self._places)), STRETCHES)])

    @cached_property
    def _fields(self) -> list[Field]:
        return [Field(rest.on_markers(self._stretches)) for _, rest in self._folds]
