"""The simulated files of the demo and the tutorial."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from app.exports.spreadsheet import csv_lines

PLANTS = 245
SEEDLINGS = 100
CHECKS = 20  # training plants that are genotyped and grown again beside the seedlings
# grown in each environment
GENOTYPES = 22
NEW_GENOTYPES = 2
EVALUATIONS = ["may", "june", "august"]
VCF_CALLS = {0: "0/0", 1: "0/1", 2: "1/1", None: "./."}


def write_example(folder: Path) -> None:
    """Write the simulated files into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (_rust() | _environments()).items():
        (folder / f"simulated_{name}").write_text(text, "utf-8", newline="")


def _rust() -> dict[str, str]:
    """Return the text of each file about the F2 and its rust, by name."""
    from models.genotypes.simulation import simulate_f2, simulate_plots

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
    }


def _environments() -> dict[str, str]:
    """Return the text of each file about samples from several environments, by name."""
    from models.classification.simulation import ENVIRONMENTS, TRAITS, simulate_samples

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
