"""Quality control, and the panel of markers that it freezes into a model."""

import numpy as np
from pydantic import Field

from models.base.errors import DataError
from models.base.parameters import Parameters
from models.base.record import Record
from models.genotypes import kernels
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.plants import Plants, Population

NO_VARIANCE = 1e-9  # a variance of dosages that is only rounding
ROUNDING = 1e-12  # so that a marker exactly at the limit is kept


class Panel(Record, tag="panel"):
    """The markers that passed, with the training plants' means and variances."""

    markers: Markers
    means: np.ndarray
    variances: np.ndarray
    ploidy: int

    def plants(self, calls: np.ndarray) -> Plants:
        """Return calls on this panel as the plants that methods take, with any gaps at their markers' means."""
        return Population(calls, self.means, self.ploidy).plants()


class QualityControl(Parameters):
    """Filters on the training plants' calls. They never look at the trait."""

    min_marker_call_rate: float = Field(0.5, ge=0, le=1)
    min_allele_frequency: float = Field(0.01, ge=0, le=0.5, description="Of the minor allele")
    min_sample_call_rate: float = Field(0.1, gt=0, le=1, description="Plants below it are left out of training")

    def typed(self, genotypes: Genotypes) -> np.ndarray:
        """Return which samples have enough calls to learn from."""
        return kernels.call_rates(genotypes.calls) >= self.min_sample_call_rate

    def screen(self, genotypes: Genotypes, rows: np.ndarray) -> tuple[Panel, dict[str, np.ndarray]]:
        """Return a panel of every marker in these rows, and which markers each filter is the first to drop."""
        count, total, squares = kernels.marker_totals(genotypes.calls, rows)
        means = total / np.maximum(count, 1)
        variances = squares / np.maximum(count, 1) - means**2
        frequency = means / genotypes.ploidy
        filters = {
            "low_call_rate": count < max(self.min_marker_call_rate * len(rows), 1),
            "constant": variances < NO_VARIANCE,
            "rare_allele": np.minimum(frequency, 1 - frequency) < self.min_allele_frequency - ROUNDING,
        }
        kept = np.ones(len(means), bool)
        for fails in filters.values():
            fails &= kept
            kept &= ~fails
        return Panel(genotypes.markers, means, variances, genotypes.ploidy), filters

    def freeze(self, genotypes: Genotypes, rows: np.ndarray) -> tuple[Panel, Plants, dict[str, int]]:
        """Return the panel of markers that pass in these rows, their plants, and how many each filter dropped."""
        every, filters = self.screen(genotypes, rows)
        dropped = {reason: int(fails.sum()) for reason, fails in filters.items()}
        kept = ~np.any(list(filters.values()), axis=0)
        if not kept.any():
            raise DataError(
                "no_marker_passed",
                "No marker passed quality control on the {plants} phenotyped plants: {low_call_rate} "
                "had too few calls, {constant} were constant and {rare_allele} too rare. "
                "Check the genotypes, or relax the limits in `quality_control`.",
                plants=len(rows),
                **dropped,
            )
        columns = np.flatnonzero(kept)
        panel = Panel(genotypes.markers.take(columns), every.means[columns], every.variances[columns], genotypes.ploidy)
        return panel, panel.plants(kernels.gather(genotypes.calls, rows, columns)), dropped
