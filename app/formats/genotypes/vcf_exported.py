"""What Roya's own VCF files say beyond the standard fields: see `app.exports.vcf`."""

from dataclasses import dataclass, replace
from typing import get_args
from urllib.parse import unquote

import numpy as np

from app.formats.codings import MOST_PLOIDY
from models.cells.numerals import to_numbers
from models.genotypes.genotypes import Markers
from models.genotypes.map_units import MapUnit

SOURCE = "##source=Roya"
UNIT = "##map_unit="
PLOIDY = "##ploidy="
UNSTATED = "unstated"


@dataclass(frozen=True)
class Export:
    """From an export's header. Earlier releases wrote neither setting."""

    map_unit: str | None
    ploidy: int | None

    @classmethod
    def of(cls, meta: set[str]) -> "Export | None":
        """Return what the header's lines say; None for a file from elsewhere, whose INFO may mean other things."""
        if SOURCE not in meta:
            return None
        unit = next((unit for unit in (*get_args(MapUnit), UNSTATED) if UNIT + unit in meta), None)
        ploidy = next((ploidy for ploidy in range(1, MOST_PLOIDY + 1) if f"{PLOIDY}{ploidy}" in meta), None)
        return cls(unit, ploidy)

    def restored(self, markers: Markers, infos: list[str], file: str, lines: list[int]) -> tuple[Markers, str | None]:
        """Return the markers as they were before the export, and the unit that their positions are written in."""
        fields = [dict(field.partition("=")[::2] for field in info.split(";")) for info in infos]

        def numbers(key: str) -> np.ndarray:
            cells = [each.get(key, "") for each in fields]
            return to_numbers(cells, lambda i: f"{file}, row {lines[i]}, INFO/{key}", decimal=".")

        def texts(key: str, otherwise: list[str]) -> list[str]:
            return [unquote(each.get(key, text)) for each, text in zip(fields, otherwise, strict=True)]

        mapped = numbers("MAP")
        centimorgans = numbers("CM")
        markers = replace(
            markers,
            counted=texts("COUNTED", markers.counted),
            other=texts("OTHER", markers.other),
            chromosomes=texts("CHROMOSOME", markers.chromosomes),
            positions=np.where(np.isnan(mapped), markers.positions, mapped),
            centimorgans=centimorgans if np.isfinite(centimorgans).any() else None,
        )
        unit = self.map_unit or ("bp" if np.isfinite(markers.positions[np.isnan(mapped)]).any() else UNSTATED)
        return markers, None if unit == UNSTATED else unit
