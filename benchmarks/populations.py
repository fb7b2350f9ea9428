"""Simulated populations, as files that Roya and every peer can read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


def simulate(folder: Path, plants: int, markers: int) -> Files:
    """Mosaics of founder haplotypes, and a trait `y` of 100 QTL with a heritability of a half."""
    random = np.random.default_rng([plants, markers])
    founders = (random.random((FOUNDER_HAPLOTYPES, markers)) < random.uniform(0.15, 0.85, markers)).astype(np.int8)
    columns = np.arange(markers)
    block_of = columns // min(MARKERS_IN_A_BLOCK, markers // 20)
    origins = random.integers(FOUNDER_HAPLOTYPES, size=(plants, 2, block_of[-1] + 1))
    calls = np.array([founders[pair[:, block_of], columns].sum(axis=0, dtype=np.int8) for pair in origins])
    genetic = calls[:, random.choice(markers, 100, replace=False)] @ random.normal(size=100)
    y = (genetic - genetic.mean()) / genetic.std() + random.normal(size=plants)

    files, ids = (
        Files(plants, markers, folder / f"simulated_{plants}_{markers}"),
        [f"p{row:06}" for row in range(plants)],
    )
    alleles = {"allele_1": ["A"] * markers, "allele_2": ["G"] * markers}
    to_bed(files.bed, calls, {"iid": ids, "chromosome": ["1"] * markers, "bp_position": columns + 1, **alleles})
    calls.T.tofile(files.stem.with_suffix(".int8"))
    files.phenotypes.write_text("id\ty\n" + "".join(f"{id}\t{value}\n" for id, value in zip(ids, y, strict=True)))
    return files
