"""What a scan finds."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from models.association.codings import CODINGS, Coding
from models.association.settings import ScanSettings
from models.base.notices import NoticeText, Warned
from models.genotypes.genotypes import Markers


class Peak(BaseModel):
    """A marker that stands out from the small genes, the known markers and the peaks before it."""

    marker: str
    chromosome: str | None
    position: float | None
    test: Coding = Field(description="The coding that suits it. A dominant one must fit clearly better than additive")
    p_value: float = Field(description="The marker's `best_p_value`")
    conditional_p_value: float = Field(description="Beside the whole kinship and the peaks before it")
    effect: float = Field(
        description="Of a copy of the counted allele or, in a dominant test, of carrying that test's allele. "
        "Effects tend to be overstated when a peak only just passes"
    )
    se: float
    favourable: Literal["counted", "other"] = Field(description="The allele that moves the trait the better way")
    favourable_allele: str | None = Field(description="Null if the genotypes name no alleles")
    favourable_frequency: float
    action: Literal["additive", "dominant", "recessive"] = Field(description="Of the favourable allele")
    variance_explained: float = Field(
        description="Its effect's variance over that of plants' values. Shares of correlated peaks do not add up"
    )


class Thresholds(BaseModel):
    """The p-values at or below which a test is significant. Both count every coding that was tested."""

    bonferroni: float
    fdr: float | None = Field(description="Benjamini and Hochberg's. Null if no test passes")

    def chosen(self, settings: ScanSettings) -> float:
        """Return the one that the settings name."""
        return self.fdr if settings.threshold == "fdr" and self.fdr else self.bonferroni


class ScanSummary(Warned):
    plants: int
    markers: int
    tests: int = Field(description="Of all markers and codings")
    chromosomes_left_out: int = Field(description="Or pools of small scaffolds. With none, all tests share a kinship")
    heritability: float = Field(description="The whole kinship's share of what the fixed effects leave")
    inflation: float = Field(
        description="The additive tests' median chi-square over that of chance. With chromosomes left out, real "
        "genes raise it too, through the markers linked to them"
    )
    inflation_with_whole_kinship: float = Field(description="Near 1 if the model allows for the plants' relations")
    thresholds: Thresholds
    significant_markers: int = Field(description="Those linked to the trait, through one gene or many small ones")
    peaks: list[Peak]
    regions: list[Peak] = Field(
        [],
        description="The best marker of each chromosome that has significant markers and no peak. The trait is linked "
        "to it, through one gene or many small ones. Echoes of a peak on other chromosomes are left out",
    )
    warnings: list[NoticeText]


@dataclass(frozen=True)
class Scan:
    """The arrays are [coding, marker], in the order of `CODINGS`, and NaN where no test was made."""

    markers: Markers
    frequencies: np.ndarray  # of each marker's counted allele
    effects: np.ndarray
    errors: np.ndarray
    p_values: np.ndarray  # of the Wald test, which takes residuals to be normal
    robust_p_values: np.ndarray  # no smaller, and sound for any residuals and structure
    q_values: np.ndarray  # by marker
    significant: np.ndarray  # by marker
    settings: ScanSettings
    summary: ScanSummary

    def table(self) -> dict[str, Any]:
        """Return columns with a row for each marker. `effect`, `se` and `p_value` are the additive test's."""
        markers = self.markers
        columns: dict[str, Any] = {
            "marker": markers.names,
            "chromosome": markers.chromosomes,
            "position": markers.positions,
            "counted_allele": markers.counted,
            "other_allele": markers.other,
            "frequency": self.frequencies,
        }
        for row, coding in enumerate(CODINGS):
            prefix = f"{coding}_" if row else ""
            columns[f"{prefix}effect"] = self.effects[row]
            columns[f"{prefix}se"] = self.errors[row]
            columns[f"{prefix}p_value"] = self.p_values[row]
        best = np.nan_to_num(self.robust_p_values, nan=np.inf).argmin(axis=0)
        best_p_values = np.fmin.reduce(self.robust_p_values)
        return columns | {
            "best_test": [None if np.isnan(p) else CODINGS[row] for row, p in zip(best, best_p_values, strict=True)],
            "best_p_value": best_p_values,
            "q_value": self.q_values,
            "significant": self.significant,
        }
