"""Association scans: their speed and agreement beside JanusX and GEMMA, their false finds, and their peaks in folds."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from app.cli.client import Json
from benchmarks.harness import Bench, Row, medians, timed
from benchmarks.populations import Files, mosaics
from tests.support.families import Families

TRAIT = {"column": "y", "better": "lower"}
CHROMOSOMES = 20
REPEATS = 40


def against_peers(bench: Bench) -> Iterator[Row]:
    """The upload of a .bed, a default scan and its table, against each peer's additive scan with one kinship."""
    files = _large_gene(bench.folder, 2000, 50_000)

    def whole_job() -> None:
        _table(bench, _scan(bench, bench.upload(files.bed, files.phenotypes)))

    [ours] = medians([timed(whole_job)] for _ in range(3))
    janusx = timed(bench.run, "jx", "gwas", "-bfile", files.stem, "-p", files.phenotypes, "-lmm", "-o", "jx")
    yield {"Size": files.shape, "Peer": "JanusX", "Roya, s": ours, "Peer, s": janusx, "Ratio": janusx / ours}
    gemma = timed(_gemma, bench, files)
    yield {"Size": files.shape, "Peer": "GEMMA", "Roya, s": ours, "Peer, s": gemma, "Ratio": gemma / ours}


def agreement(bench: Bench) -> Iterator[Row]:
    """The additive tests beside GEMMA's, with one kinship and a large gene."""
    for size in (300, 3000), (1200, 3000):
        files = _large_gene(bench.folder, *size)
        theirs = _gemma(bench, files)
        scan = _scan(bench, bench.upload(files.bed, files.phenotypes), leave_chromosome_out=False)
        both = -np.log10(pd.concat([_table(bench, scan)["p_value"], theirs], axis=1).dropna().to_numpy())
        yield {
            "Size": files.shape,
            "Correlation of -log10 p": f"{np.corrcoef(both.T)[0, 1]:.6f}",
            "Largest -log10 p": both.max(),
            "Largest difference": np.ptp(both, axis=1).max(),
        }


def calibration(bench: Bench) -> Iterator[Row]:
    """Six families of 50. Traits with no large gene should have a peak in 5% of scans at most."""
    families = Families.of(0)
    gene = families.common_marker(2, frequency=0.3)
    dosages = families.calls[:, gene]
    random = np.random.default_rng(0)

    def of_variance(values: np.ndarray, variance: float) -> np.ndarray:
        return values * np.sqrt(variance / values.var())

    def family_effects() -> np.ndarray:
        return random.normal(size=families.family.max() + 1)[families.family]

    traits = {
        "Noise": lambda noise: noise,
        "Family effects": lambda noise: noise + family_effects(),
        "Small genes": lambda noise: noise + families.small_genes(random),
        "Binary, 7%": lambda noise: (noise > 1.5).astype(int),
        "Log-normal": np.exp,
        "Additive gene, 20%": lambda noise: noise + families.small_genes(random) + of_variance(dosages, 0.5),
        "Dominant gene, 20%": lambda noise: noise + families.small_genes(random) + of_variance(dosages > 0, 0.5),
    }
    for name, trait in traits.items():
        values = (trait(random.normal(size=len(dosages))) for _ in range(REPEATS))
        scans = [_scan(bench, _upload(bench, families, y)) for y in values]
        peaks = [[peak["marker"] for peak in scan["peaks"]] for scan in scans]
        yield {
            "Trait": name,
            "Inflation": np.mean([scan["inflation"] for scan in scans]),
            "With the whole kinship": np.mean([scan["inflation_with_whole_kinship"] for scan in scans]),
            "Scans with a peak": np.mean([bool(markers) for markers in peaks]),
            "At the gene's marker": np.mean([families.markers.names[gene] in markers for markers in peaks]),
        }


def peaks_in_folds(bench: Bench) -> Iterator[Row]:
    """GBLUP's held-out ability for noise, with a scan's ten best markers as known markers. It should be near 0."""
    families = Families.of(0)
    abilities = []
    for seed in range(10):
        datasets = _upload(bench, families, np.random.default_rng(seed).normal(size=len(families.calls)))
        best = _table(bench, _scan(bench, datasets)).nsmallest(10, "p_value").index.tolist()
        results = [bench.train(datasets, {"name": "gblup"}, known_markers=known) for known in ([], best)]
        abilities.append([result["leaderboard"][0]["predictive_ability"] for result in results])
    without, with_markers = np.mean(abilities, axis=0)
    yield {"Traits": len(abilities), "No known markers": without, "The scan's best markers": with_markers}


def _scan(bench: Bench, datasets: Json, **settings: object) -> Json:
    return bench.client.run("/v1/scans", json={**datasets, "trait": TRAIT, **settings})


def _table(bench: Bench, scan: Json) -> pd.DataFrame:
    response = bench.client.get(f"/v1/scans/{scan['scan_id']}/markers", headers={"Accept": "text/csv"})
    return pd.read_csv(io.BytesIO(response.raise_for_status().content), index_col="marker")


def _gemma(bench: Bench, files: Files) -> pd.Series:
    """Its Wald p-values, after it has made the kinship."""
    bench.run("gemma", "-bfile", files.stem, "-gk", 1, "-o", "kinship")
    bench.run("gemma", "-bfile", files.stem, "-k", "output/kinship.cXX.txt", "-lmm", 1, "-o", "scan")
    return pd.read_csv(bench.folder / "output/scan.assoc.txt", sep="\t", index_col="rs")["p_wald"]


def _large_gene(folder: Path, plants: int, markers: int) -> Files:
    """A trait of one gene with a fifth of the variance, 100 small ones and noise."""
    random = np.random.default_rng([plants, markers])
    calls = mosaics(random, plants, markers)
    small = calls[:, random.choice(markers, 100, replace=False)] @ random.normal(size=100)
    large = calls[:, markers // 3]
    y = small / small.std() + 0.7 * large / large.std() + random.normal(size=plants)
    return _write(folder, calls, np.arange(markers) * CHROMOSOMES // markers + 1, y)


def _upload(bench: Bench, families: Families, y: np.ndarray) -> Json:
    files = _write(bench.folder, families.calls, families.markers.chromosomes, y, families.markers.names)
    return bench.upload(files.bed, files.phenotypes)


def _write(
    folder: Path, calls: np.ndarray, chromosomes: object, y: np.ndarray, names: list[str] | None = None
) -> Files:
    """GEMMA reads the trait from the .fam."""
    files = Files(len(calls), calls.shape[1], folder / "scanned")
    ids = [f"p{row:06}" for row in range(files.plants)]
    properties = {
        "iid": ids,
        "pheno": y.astype(str),
        "sid": names or [f"m{column}" for column in range(files.markers)],
        "chromosome": np.array(chromosomes, str),
        "bp_position": 10_000 * np.arange(1, files.markers + 1),
        "allele_1": ["A"] * files.markers,
        "allele_2": ["G"] * files.markers,
    }
    to_bed(files.bed, calls, properties)
    pd.DataFrame({"id": ids, "y": y}).to_csv(files.phenotypes, sep="\t", index=False)
    return files
