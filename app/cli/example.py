"""The simulated files of the demo and the tutorial."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from app.exports.spreadsheet import csv_lines
from models.classification.simulation import ENVIRONMENTS, TRAITS, simulate_samples
from models.genotypes.simulation import SimulatedF2, simulate_correlated, simulate_f2, simulate_plots

PLANTS = 245
SEEDLINGS = 100
CHECKS = 20  # training plants that are genotyped and grown again beside the seedlings
# grown in each environment
GENOTYPES = 22
NEW_GENOTYPES = 2
EVALUATIONS = ["may", "june", "august"]
# Each site's mean severity. One race of rust prevails at the first two, and another at the others.
SITES = {"Highland": 26, "Hillside": 32, "Lowland": 44, "Valley": 38}
SITE_CORRELATIONS = [[1, 0.85, 0.2, 0.3], [0.85, 1, 0.3, 0.4], [0.2, 0.3, 1, 0.85], [0.3, 0.4, 0.85, 1]]
YEARS = [2021, 2022, 2023]
TRAIT_CORRELATIONS = [[1, 0.9, -0.3], [0.9, 1, -0.4], [-0.3, -0.4, 1]]  # of lesions, leaf fall and yield
INOCULATED = 80  # plants whose lesions were counted
VCF_CALLS = {0: "0/0", 1: "0/1", 2: "1/1", None: "./."}


def write_example(folder: Path) -> None:
    """Write the simulated files into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (_rust() | _environments()).items():
        (folder / f"simulated_{name}").write_text(text, "utf-8", newline="")


def _rust() -> dict[str, str]:
    """Return the text of each file about the F2 and its rust, by name."""
    f2 = simulate_f2(PLANTS + SEEDLINGS, seed=1)
    ids = [f"F2-{number:03}" for number in range(1, PLANTS + SEEDLINGS + 1)]
    calls = [[call if call >= 0 else None for call in row] for row in f2.calls.tolist()]
    places = list(zip(f2.markers, f2.chromosomes.tolist(), f2.positions.round(2).tolist(), strict=True))
    first = slice(PLANTS)
    seedlings = slice(PLANTS, None)
    second = slice(PLANTS - CHECKS, None)

    def plots(year: int, plants: slice, pressures: list[float]) -> str:
        blocks = simulate_plots(f2.genetic_values[plants], pressures, seed=year).T.tolist()
        rows = [[year, block, score] for block, scores in enumerate(blocks, 1) for score in scores]
        return _table(["year", "block", "rust"], ids[plants] * len(blocks), rows)

    return {
        "genotypes.csv": _table(f2.markers, ids[first], calls[first]),
        "map.csv": csv_lines([["marker", "chrom", "cM", "ref", "alt"], *([*place, "A", "G"] for place in places)]),
        "scores.csv": _table(EVALUATIONS, ids[first], f2.scores[first].tolist()),
        "seedlings.csv": _table(f2.markers, ids[seedlings], calls[seedlings]),
        "batch2.vcf": _vcf(places, ids[second], calls[second]),
        "year1.csv": plots(1, first, [-0.2, 0.2]),
        "year2.csv": plots(2, second, [0.2, 0.5]),
        "sites.csv": _sites(f2, ids[first]),
        "traits.csv": _traits(f2, ids[first]),
    }


def _sites(f2: SimulatedF2, ids: list[str]) -> str:
    """Return plots at several sites. Each year brings new clones, which stay two years at half of the sites."""
    random = np.random.default_rng(3)
    genetic = simulate_correlated(f2, np.array(SITE_CORRELATIONS), seed=3)
    pressures = np.array(list(SITES.values())) + random.normal(0, 3, (len(YEARS), len(SITES)))
    names = list(SITES)
    rows = []
    for plant, id in enumerate(ids):
        entry = plant % len(YEARS)
        sites = np.sort(random.permutation(len(SITES))[: len(SITES) // 2])
        for year, site in product(range(len(YEARS))[entry : entry + 2], sites):
            severity = pressures[year, site] + 6 * genetic[plant, site] + random.normal(0, 6)
            rows.append([id, names[site], YEARS[year], round(max(float(severity), 0), 1)])
    return csv_lines([["id", "site", "year", "rust"], *rows])


def _traits(f2: SimulatedF2, ids: list[str]) -> str:
    """Return a dear trait on some plants, and two cheap ones on all."""
    genetic = simulate_correlated(f2, np.array(TRAIT_CORRELATIONS), seed=4)[: len(ids)]
    noise = np.random.default_rng(5).normal(0, [1.1, 0.5, 1], genetic.shape)
    rows = (np.array([40, 30, 5]) + [6, 6, 0.8] * (genetic + noise)).round(1).tolist()
    for row in rows[INOCULATED:]:
        row[0] = None
    return _table(["lesions", "leaf_fall", "yield"], ids, rows)


def _environments() -> dict[str, str]:
    """Return the text of each file about samples from several environments, by name."""
    traits, places = simulate_samples(GENOTYPES)
    lots = [[ENVIRONMENTS[places[n]], f"G{n % GENOTYPES + 1}", *row] for n, row in enumerate(traits.tolist())]
    new = simulate_samples(NEW_GENOTYPES, seed=2)[0].tolist()
    return {
        "environments.csv": _table(
            ["environment", "genotype", *TRAITS], [f"lot-{n + 1:03}" for n in range(len(lots))], lots
        ),
        "samples.csv": _table(TRAITS, [f"new-{n + 1:03}" for n in range(len(new))], new),
    }


def _table(columns: Iterable[str], ids: list[str], rows: Iterable[Sequence[object]]) -> str:
    return csv_lines([["id", *columns], *([id, *row] for id, row in zip(ids, rows, strict=True))])


def _vcf(places: list[tuple[str, int, float]], ids: list[str], calls: list[list[int | None]]) -> str:
    """Return the calls as a VCF file, at a million base pairs to the cM."""
    rows = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]]
    for (marker, chromosome, position), column in zip(places, zip(*calls, strict=True), strict=True):
        site = [str(chromosome), str(round(position * 1e6)), marker, "A", "G", ".", ".", ".", "GT"]
        rows.append(site + [VCF_CALLS[call] for call in column])
    return "##fileformat=VCFv4.2\n##source=simulated\n" + "".join("\t".join(row) + "\n" for row in rows)
