"""A simulated Arabica F2 that segregates for leaf rust, for the demo and for checks against a known truth."""

from dataclasses import dataclass

import numpy as np

CHROMOSOMES = 11
LENGTH_CM = 100.0
DOMINANT_SHARE = 79 / 137
EVALUATIONS = 3
SCORE_THRESHOLDS = [-0.9, -0.1, 0.4, 0.9, 1.5]  # on a liability of variance 1
MISSING_SHARE = 0.02  # of the calls, as on a usual array


@dataclass(frozen=True)
class SimulatedF2:
    markers: list[str]
    calls: np.ndarray  # copies of the susceptible parent's allele, -1 where missing; a dominant band shows 0 or 2
    scores: np.ndarray  # from 1 to 6, an evaluation a column
    genetic_values: np.ndarray  # the truth, on the liability's scale
    chromosomes: np.ndarray
    positions: np.ndarray  # in cM


def simulate_f2(plants: int = 245, markers: int = 137, heritability: float = 0.5, seed: int = 0) -> SimulatedF2:
    """Return an F2 with two large and ten small QTL, none of them a marker, under Haldane's map function."""
    random = np.random.default_rng(seed)
    effects = np.concatenate([[1.0, 0.8], random.normal(0.1, 0.25, 10)])
    loci = np.concatenate([np.sort(random.uniform(0, CHROMOSOMES, count)) for count in (markers, len(effects))])
    effects = random.permutation(effects)
    dosages = _gametes(random, loci, plants) + _gametes(random, loci, plants)

    genetic = (dosages[:, markers:] - 1) @ effects
    genetic *= np.sqrt(heritability) / genetic.std()
    lasting = random.normal(size=(plants, 1))
    passing = random.normal(size=(plants, EVALUATIONS))
    liabilities = genetic[:, None] + np.sqrt(1 - heritability) * (0.8 * lasting + 0.6 * passing)

    calls = dosages[:, :markers].copy()
    dominant = random.random(markers) < DOMINANT_SHARE
    band = random.choice([0, 2], markers)
    calls = np.where(dominant & (calls == 1), band, calls).astype(np.int8)
    calls[random.random(calls.shape) < MISSING_SHARE] = -1
    names = [f"{'AFLP' if is_dominant else 'SSR'}{number:03}" for number, is_dominant in enumerate(dominant, 1)]
    chromosomes, along = np.divmod(loci[:markers], 1)
    return SimulatedF2(names, calls, _scores(liabilities), genetic, chromosomes.astype(int) + 1, along * LENGTH_CM)


def simulate_plots(genetic_values: np.ndarray, pressures: list[float], seed: int) -> np.ndarray:
    """Return one year's scores of cloned plants, a block a column. A block's pressure adds to the liability."""
    noise = np.random.default_rng(seed).normal(0, 0.6, (len(genetic_values), len(pressures)))
    return _scores(genetic_values[:, None] + pressures + noise)


def simulate_correlated(f2: SimulatedF2, correlations: np.ndarray, seed: int) -> np.ndarray:
    """Return [plant, column] genetic values of variance 1 that correlate so. The first column is the F2's own trait."""
    random = np.random.default_rng(seed)
    dosages = np.where(f2.calls < 0, 1, f2.calls)
    sources = np.column_stack(
        [f2.genetic_values, dosages @ random.normal(size=(len(f2.markers), len(correlations) - 1))]
    )
    unrelated, triangle = np.linalg.qr(sources - sources.mean(axis=0))
    unrelated *= np.sign(np.diag(triangle)) * np.sqrt(len(sources))
    return unrelated @ np.linalg.cholesky(correlations).T


def _scores(liabilities: np.ndarray) -> np.ndarray:
    return np.searchsorted(SCORE_THRESHOLDS, liabilities) + 1


def _gametes(random: np.random.Generator, loci: np.ndarray, count: int) -> np.ndarray:
    """A locus's whole part is its chromosome, and its fraction the place along it."""
    order = np.argsort(loci)
    recombination = (1 - np.exp(-2 * np.diff(loci[order], prepend=0) * LENGTH_CM / 100)) / 2
    recombination[np.diff(np.floor(loci[order]), prepend=-1) > 0] = 0.5
    return (np.cumsum(random.random((count, len(loci))) < recombination, axis=1) % 2)[:, np.argsort(order)]
