"""Populations, as files that Roya and every peer can read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

FOUNDER_HAPLOTYPES = 40
MARKERS_IN_A_BLOCK = 100


@dataclass(frozen=True)
class Files:
    plants: int
    markers: int
    stem: Path

    @property
    def shape(self) -> str:
        return f"{self.plants:,} x {self.markers:,}"

    @property
    def bed(self) -> Path:
        return self.stem.with_suffix(".bed")

    @property
    def phenotypes(self) -> Path:
        return self.stem.with_suffix(".tsv")

    @property
    def for_r(self) -> tuple[Path, int, int]:
        """The arguments that `peers/population.R` reads."""
        return self.stem, self.plants, self.markers


def mosaics(random: np.random.Generator, plants: int, markers: int) -> np.ndarray:
    """Calls of plants that are mosaics of founder haplotypes."""
    founders = (random.random((FOUNDER_HAPLOTYPES, markers)) < random.uniform(0.15, 0.85, markers)).astype(np.int8)
    columns = np.arange(markers)
    block_of = columns // min(MARKERS_IN_A_BLOCK, markers // 20)
    origins = random.integers(FOUNDER_HAPLOTYPES, size=(plants, 2, block_of[-1] + 1))
    return np.array([founders[pair[:, block_of], columns].sum(axis=0, dtype=np.int8) for pair in origins])


def simulate(folder: Path, plants: int, markers: int, classes: int | None = None, dominance: float = 0) -> Files:
    """A trait `y` of 100 QTL with a heritability of a half, or its classes."""
    random = np.random.default_rng([plants, markers])
    calls = mosaics(random, plants, markers)
    qtl = calls[:, random.choice(markers, 100, replace=False)]
    genetic = qtl @ random.normal(size=100)
    if dominance:
        genetic += (qtl == 1) @ random.normal(0, 2 * dominance, 100)
    y = (genetic - genetic.mean()) / genetic.std() + random.normal(size=plants)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) + 1
    return write(folder / "simulated", calls, y)


def real(folder: Path, source: Path, trait: str, every: int = 1, ploidy: int = 2) -> Files:
    """A dataset's phenotyped plants, as diploids, at every so many markers that pass the default quality control."""
    y = pd.read_csv(source / "phenotypes.csv", dtype={"id": str}).set_index("id")[trait].dropna()
    table = pd.read_csv(source / "genotypes.csv.gz", dtype={"id": str}).set_index("id").loc[y.index].iloc[:, ::every]
    table = (table * 2 / ploidy).round()
    table = table.loc[:, (table.notna().mean() >= 0.5) & ((table.mean() - 1).abs() <= 0.98) & (table.std() > 0)]
    return write(folder / source.name, table.fillna(-127).to_numpy(np.int8), y.to_numpy())


def write(stem: Path, calls: np.ndarray, y: np.ndarray) -> Files:
    plants, markers = calls.shape
    files, ids, columns = Files(plants, markers, stem), [f"p{row:06}" for row in range(plants)], np.arange(markers)
    alleles = {"allele_1": ["A"] * markers, "allele_2": ["G"] * markers}
    to_bed(files.bed, calls, {"iid": ids, "chromosome": ["1"] * markers, "bp_position": columns + 1, **alleles})
    calls.T.tofile(files.stem.with_suffix(".int8"))
    files.phenotypes.write_text("id\ty\n" + "".join(f"{id}\t{value}\n" for id, value in zip(ids, y, strict=True)))
    return files
