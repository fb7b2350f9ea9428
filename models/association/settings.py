"""What a user can set of a scan."""

from typing import Literal

from pydantic import Field

from models.base.parameters import Parameters


class ScanSettings(Parameters):
    significance: float = Field(0.05, gt=0, le=0.5, description="The error rate that the thresholds keep to")
    threshold: Literal["bonferroni", "fdr"] = Field(
        "bonferroni",
        description="What a peak must pass: `bonferroni` limits the chance of any false find, and `fdr` their share",
    )
    dominance: bool = Field(True, description="Also test each allele as dominant")
    leave_chromosome_out: bool = Field(True, description="Test a chromosome's markers against the others' kinship")
    max_peaks: int = Field(20, ge=1, le=100)
