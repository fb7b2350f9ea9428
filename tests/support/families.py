"""Families with a map, for scans whose truth is known."""

from dataclasses import dataclass, replace

import numpy as np

from models.genotypes.genotypes import Markers
from models.genotypes.plants import Population
from models.training.contract import Training


@dataclass(frozen=True)
class Families:
    calls: np.ndarray
    markers: Markers
    family: np.ndarray
    ploidy: int

    @classmethod
    def of(cls, seed, families=6, size=50, chromosomes=8, each=60, ploidy=2):
        """Full sibs of unrelated parents, on chromosomes of 100 cM. Markers that hardly vary are dropped."""
        random = np.random.default_rng(seed)
        count = chromosomes * each
        frequencies = random.beta(0.7, 0.7, count)
        switches = np.where(np.arange(count) % each, 1 / each, 0.5)
        calls = np.zeros((families, size, count), np.int8)
        for family in calls:
            for _ in range(ploidy):
                pair = random.random((2, count)) < frequencies
                family += pair[np.cumsum(random.random((size, count)) < switches, axis=1) % 2, np.arange(count)]
        calls = calls.reshape(-1, count)
        kept = np.flatnonzero(np.abs(calls.mean(axis=0) / ploidy - 0.5) < 0.49)
        markers = replace(
            Markers.named([f"m{column}" for column in kept]).with_alleles([("A", "G")] * len(kept)),
            chromosomes=[str(column // each + 1) for column in kept],
            positions=kept % each * 100 / each,
        )
        return cls(np.ascontiguousarray(calls[:, kept]), markers, np.repeat(np.arange(families), size), ploidy)

    def training(self, y, **fields):
        return Training.plain(Population(self.calls, self.calls.mean(axis=0), self.ploidy).plants(), y, **fields)

    def small_genes(self, random):
        """Values of variance 1, to which every marker adds a little."""
        values = self.calls @ random.normal(size=len(self.markers))
        return (values - values.mean()) / values.std()

    def common_marker(self, chromosome, frequency=0.5):
        """The column of that chromosome's marker whose counted allele is nearest to this frequency."""
        distances = np.abs(self.calls.mean(axis=0) / self.ploidy - frequency)
        return int(np.argmin(distances + (np.array(self.markers.chromosomes) != str(chromosome))))
