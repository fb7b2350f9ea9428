"""Which markers lie near known QTL."""

import math
from typing import Any

import numpy as np

from models.errors import DataError, examples
from models.markers.genotypes import Markers

LINKED_CM = 10.0
LONGEST_CM = 5000  # no linkage group is this long, so a larger position is in base pairs


def near_qtl(
    markers: Markers, qtl: list[str], window_cm: float | None, window_bp: float | None
) -> dict[str, list[Any]]:
    """Columns for the effects' table. A QTL is `chromosome:position`, or a marker's name."""
    chromosomes = np.array(markers.chromosomes)
    mapped = (chromosomes != "") & np.isfinite(markers.positions)
    if not markers.positions[mapped].any():
        raise DataError(
            "`qtl` needs a map, and this model's genotypes have none. Upload them with a table of marker, chromosome "
            "and position, or as a PLINK set, and train again."
        )
    places = [_place(text, markers, mapped) for text in qtl]
    window = _window(float(markers.positions[mapped].max()), window_cm, window_bp)
    distances, nearest = np.full(len(markers), np.inf), np.full(len(markers), None)
    for text, (chromosome, position) in zip(qtl, places, strict=True):
        if window_bp is None and position > LONGEST_CM:
            raise DataError(f"`qtl`: {examples([text])} must be in base pairs, and the map is not. Give it in cM.")
        apart = np.where(mapped & (chromosomes == chromosome), np.abs(markers.positions - position).round(9), np.inf)
        closer = apart < distances
        distances[closer], nearest[closer] = apart[closer], text
    return {
        "near_qtl": np.where(mapped, distances <= window, np.full(len(markers), None)).tolist(),
        "nearest_qtl": nearest.tolist(),
        "qtl_distance": [distance if distance < math.inf else None for distance in distances.tolist()],
    }


def _place(text: str, markers: Markers, mapped: np.ndarray) -> tuple[str, float]:
    if text in markers.names and mapped[column := markers.names.index(text)]:
        return markers.chromosomes[column], float(markers.positions[column])
    chromosome, _, number = text.rpartition(":")
    try:
        position = float(number)
    except ValueError:
        position = math.nan
    if not chromosome or not 0 <= position < math.inf:
        raise DataError(
            f"`qtl`: {examples([text])} is neither one of the model's mapped markers nor a chromosome and a position, "
            "such as '3:42.5'."
        )
    if chromosome not in markers.chromosomes:
        known = examples(filter(None, dict.fromkeys(markers.chromosomes)), 30)
        raise DataError(f"`qtl`: the map has no chromosome {examples([chromosome])}. It has {known}.")
    return chromosome, position


def _window(longest: float, window_cm: float | None, window_bp: float | None) -> float:
    if longest > LONGEST_CM:
        if window_bp is None or window_cm is not None:
            raise DataError(
                f"The map's positions reach {longest:,.0f}, so they are base pairs, which cannot be turned into cM. "
                "Set `window_bp`, and not `window_cm`."
            )
        return window_bp
    if window_bp is not None:
        raise DataError(f"The map's positions end at {longest:g}, so they are cM. Set `window_cm`, not `window_bp`.")
    return LINKED_CM if window_cm is None else window_cm
