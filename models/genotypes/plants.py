"""Plants as methods see them: calls on a frozen panel, centred on its means, and their kinship.

With U the centred dosages (imputed or 0 in a gap) and p the counted allele's frequency, the additive kinship is
G = UU' / sum(ploidy * p * (1 - p)) (VanRaden 2008, extended to polyploids).

Dominance codes dosages 2, 1, 0 as -2q^2, 2pq, -2p^2, and its kinship is SS' / sum((2pq)^2) (Vitezica, Varona and
Legarra 2013). For any ploidy m, S = -m(m - 1)p^2 + 2(m - 1)px - x(x - 1) (Endelman et al. 2018).
"""

import math
from functools import cached_property, partial

import numpy as np

from models.base.record import Record
from models.genotypes import kernels
from models.genotypes.imputed import NO_COPIES, STEPS
from models.numerics.threads import blocks, each_in_parallel, in_parallel

MARKERS_AT_ONCE = 2048
ROWS_AT_ONCE = 320
FEW_PLANTS = 1000  # whose kinship costs little, whatever the number of markers
TALL = 1.5  # plants a column, from which products among markers are cheaper
FEW_OTHERS = 8  # plants, for which a pass over the calls for each is cheaper than a matrix product


def is_tall(plants: int, columns: int) -> bool:
    """Return whether products among markers cost less than a kinship. For a few plants neither costs much."""
    return plants > max(FEW_PLANTS, TALL * columns)


class Population(Record, tag="population"):
    """Calls that several sets of plants are drawn from. Its kinship is computed once, for every fold and method."""

    calls: np.ndarray
    means: np.ndarray
    ploidy: int
    doubts: np.ndarray | None = None  # if gaps are imputed: the share of their variance left unknown, for each plant
    fraction_doubts: np.ndarray | None = None  # likewise, for candidates' fractions that stand in for calls

    @property
    def step(self) -> float:
        """The unit of the imputed dosages among the calls, or 0 if gaps count as their markers' means."""
        return 0.0 if self.doubts is None else self.ploidy / STEPS

    @property
    def highest_dosage(self) -> float:
        """The highest that was called or imputed."""
        imputed = (NO_COPIES - float(self.calls.min())) * self.step if self.step else 0.0
        return max(float(self.calls.max()), imputed)

    @cached_property
    def scale(self) -> float:
        """The divisor of UU' in the kinship."""
        return float(self.means @ (1 - self.means / self.ploidy))

    @cached_property
    def kinship(self) -> np.ndarray:
        """The genomic relationship matrix G, in float32."""
        size = len(self.calls)
        kinship = np.zeros((size, size), np.float32)
        buffer = np.empty((size, MARKERS_AT_ONCE), np.float32)
        strips = blocks(size, ROWS_AT_ONCE)[::-1]
        for markers in blocks(len(self.means), MARKERS_AT_ONCE):
            centred = buffer.ravel()[: size * (markers.stop - markers.start)].reshape(size, -1)
            self._add_products(kinship, centred, markers.start, strips)
        for strip in strips:
            kinship[: strip.start, strip] = kinship[strip, : strip.start].T
        kinship /= self.scale
        return kinship

    def _add_products(self, kinship: np.ndarray, centred: np.ndarray, first_marker: int, strips: list[slice]) -> None:
        def fill(strip: slice) -> None:
            rows = np.arange(strip.start, strip.stop)
            kernels.centre(self.calls, rows, self.means, self.step, first_marker, centred[strip])

        def multiply(strip: slice) -> None:
            kinship[strip, strip] += centred[strip] @ centred[strip].T
            kinship[strip, : strip.start] += centred[strip] @ centred[: strip.start].T

        in_parallel(fill, strips)
        in_parallel(multiply, strips)

    def kinship_times(self, by_plant: np.ndarray) -> np.ndarray:
        """Return G times a matrix, in float32. G is not formed where the population is tall."""
        if not is_tall(*self.calls.shape):
            return self.kinship @ by_plant
        plants = self.plants()
        strips = blocks(len(self.calls), ROWS_AT_ONCE)
        parts = each_in_parallel(lambda rows: plants.take(rows).centred(dtype=np.float32).T @ by_plant[rows], strips)
        by_marker = sum(parts) / self.scale
        return np.vstack(in_parallel(lambda rows: plants.take(rows).centred(dtype=np.float32) @ by_marker, strips))

    @cached_property
    def heterozygosity(self) -> float:
        """The share of calls that are heterozygous."""
        strips = [self.calls[rows] for rows in blocks(len(self.calls), ROWS_AT_ONCE)]
        mixed = sum(np.count_nonzero((calls >= 0.5) & (calls <= self.ploidy - 0.5)) for calls in strips)
        return float(mixed / sum(np.count_nonzero(calls >= 0) for calls in strips))

    @cached_property
    def dominance(self) -> "Population":
        """The dominance codes in place of calls. They are shifted above zero, below which a call is missing."""
        offset = float(self.ploidy * (self.ploidy - 1))
        p = self.means / self.ploidy
        doubts = np.ones(len(self.calls)) if self.doubts is None else self.doubts
        codes = kernels.dominance_codes(self.calls, self.means, self.step, self.ploidy, offset, doubts)
        expected_length = 2 * offset * float(((p * (1 - p)) ** 2).sum())
        return DominanceCodes(codes, np.full(len(p), offset), self.ploidy, self.doubts, expected_length=expected_length)

    def plants(self) -> "Plants":
        """Return all its plants."""
        return Plants(self, np.arange(len(self.calls)))


class DominanceCodes(Population, tag="dominance_codes"):
    """A population whose calls are dominance codes, so that its kinship is that of dominance."""

    expected_length: float = 1.0

    @cached_property
    def scale(self) -> float:
        return self.expected_length


class Plants(Record, tag="plants"):
    """Some rows of a population."""

    population: Population
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def markers(self) -> int:
        return len(self.population.means)

    @property
    def _operands(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        return self.population.calls, self.rows, self.population.means, self.population.step

    @property
    def doubts(self) -> np.ndarray | None:
        return None if self.population.doubts is None else self.population.doubts[self.rows]

    @property
    def are_in_doubt(self) -> bool:
        """Whether it is known how much their imputed gaps or their fractions leave unknown."""
        return self.population.doubts is not None or self.population.fraction_doubts is not None

    @property
    def dominance(self) -> "Plants":
        return Plants(self.population.dominance, self.rows)

    def take(self, rows: np.ndarray | slice) -> "Plants":
        """Return some of these plants, in the same population."""
        return Plants(self.population, self.rows[rows])

    def thinned(self, most: int) -> "Plants":
        """Return at most so many of these plants, evenly spread."""
        return self.take(slice(None, None, math.ceil(len(self) / most)))

    def on_markers(self, markers: np.ndarray) -> "Plants":
        """Return the same plants on part of the panel, as a population of their own."""
        population = self.population
        calls = kernels.gather(population.calls, self.rows, markers)
        return Population(calls, population.means[markers], population.ploidy, self.doubts).plants()

    def centred(self, markers: slice = slice(None), dtype: type[np.floating] = np.float64) -> np.ndarray:
        """Return U: the dosages less their markers' means, and 0 in a gap that was not imputed."""
        first, last, _ = markers.indices(self.markers)
        centred = np.empty((len(self), last - first), dtype)
        kernels.centre(*self._operands, first, centred)
        return centred

    def columns(self, markers: np.ndarray) -> np.ndarray:
        """Return the centred dosages of a few markers."""
        return self.on_markers(np.asarray(markers, np.int64)).centred()

    def missing_total(self, by_marker: np.ndarray) -> np.ndarray:
        """Return each plant's sum of `by_marker` over the markers that it has no call for."""
        return kernels.missing_totals(self.population.calls, self.rows, by_marker)

    def fraction_total(self, by_marker: np.ndarray) -> np.ndarray:
        """Return each plant's sum of `by_marker` over the markers where a fraction stands in for its call."""
        if self.population.fraction_doubts is None:
            return np.zeros(len(self))
        return kernels.fraction_totals(self.population.calls, self.rows, by_marker)

    def unknown_total(self, by_marker: np.ndarray) -> np.ndarray:
        """Return each plant's sum of variances over all that its gaps and its fractions leave unknown."""
        total = self.unknown_in_gaps(by_marker)
        doubts = self.population.fraction_doubts
        return total if doubts is None else total + self.fraction_total(by_marker) * doubts[self.rows]

    def unknown_in_gaps(self, by_marker: np.ndarray) -> np.ndarray:
        """Return each plant's sum of variances over its gaps, less the share that imputation recovered."""
        total = self.missing_total(by_marker)
        return total if self.doubts is None else total * self.doubts

    def times(self, by_marker: np.ndarray) -> np.ndarray:
        """Return Uv, which has a value for each plant."""
        return kernels.times(*self._operands, by_marker)

    def transposed_times(self, by_plant: np.ndarray) -> np.ndarray:
        """Return U'v, which has a value for each marker."""
        return kernels.transposed_times(*self._operands, by_plant)

    def self_kinship(self) -> np.ndarray:
        """Return each plant's kinship with itself."""
        return kernels.squared_lengths(*self._operands) / self.population.scale

    def kinship(self, others: "Plants") -> np.ndarray:
        """Return [plant, other] kinships. Across populations they are float64, so that batching cannot show."""
        if others.population is self.population:
            return kernels.gather(self.population.kinship, self.rows, others.rows)
        key = id(self.population.calls), self.rows.tobytes()
        if key not in others._known_products:
            others._known_products[key] = self._products(others)
        return others._known_products[key] / self.population.scale

    @cached_property
    def _known_products(self) -> dict[tuple[int, bytes], np.ndarray]:
        """These candidates' products with training plants, kept since a kernel and the reliabilities both need them."""
        return {}

    def _products(self, others: "Plants") -> np.ndarray:
        if len(others) <= FEW_OTHERS:
            return np.column_stack([self.times(other) for other in others.centred()])
        products = np.zeros((len(self), len(others)))
        strips = blocks(len(self), 2 * ROWS_AT_ONCE)

        def add(markers: slice, theirs: np.ndarray, strip: slice) -> None:
            products[strip] += self.take(strip).centred(markers) @ theirs.T

        for markers in blocks(self.markers, MARKERS_AT_ONCE):
            in_parallel(partial(add, markers, others.centred(markers)), strips)
        return products
