"""The checks of genotypes, as a quality report's summary and tables."""

import numpy as np

from app.features.datasets.schemas import Listed
from app.features.quality.schemas import GenotypeQuality
from app.store.rows import Rows
from models.genotypes.genotypes import Genotypes
from models.genotypes.quality import GenotypeChecks, Tally

SIDES = {1: "high", -1: "low", 0: None}


def genotype_summary(genotypes: Genotypes, checks: GenotypeChecks) -> GenotypeQuality:
    """Return the figures of the whole dataset."""
    return GenotypeQuality(
        samples=len(genotypes.samples),
        markers=len(genotypes.markers),
        call_rate=checks.by_sample.called.sum() / genotypes.calls.size,
        heterozygosity=checks.by_sample.overall_heterozygosity,
        variance_shares=checks.variance_shares.tolist(),
        duplicates=checks.duplicates,
        likely_swaps=Listed.of(checks.likely_swaps),
    )


def marker_table(genotypes: Genotypes, checks: GenotypeChecks) -> Rows:
    """Return a row for each marker, in the shape of `MarkerQuality`."""
    columns = {
        "marker": genotypes.markers.names,
        **_columns(checks.by_marker),
        "minor_allele_frequency": _with_nulls(checks.by_marker.minor_frequency),
    }
    return Rows(columns)


def sample_table(genotypes: Genotypes, checks: GenotypeChecks, family_of: dict[str, str]) -> Rows:
    """Return a row for each sample, in the shape of `SampleQuality`."""
    ids = genotypes.samples
    set_of = {id: number for number, members in enumerate(checks.duplicates, 1) for id in members}
    columns = {
        "id": ids,
        **_columns(checks.by_sample),
        "outlying_heterozygosity": [SIDES[side] for side in checks.outlying_heterozygosity.tolist()],
        "duplicate_set": [set_of.get(id) for id in ids],
        "family": [family_of.get(id) for id in ids],
        "nearer_family": checks.nearer_families,
        **{f"pc{number}": _with_nulls(scores) for number, scores in enumerate(checks.components.T, 1)},
    }
    return Rows(columns)


def _columns(tally: Tally) -> dict[str, list]:
    return {
        "call_rate": tally.call_rate.tolist(),
        "allele_frequency": _with_nulls(tally.frequency),
        "heterozygosity": _with_nulls(tally.heterozygosity),
    }


def _with_nulls(figures: np.ndarray) -> list[float | None]:
    return np.where(np.isnan(figures), np.array(None), figures).tolist()
