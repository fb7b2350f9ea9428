"""Datasets as files."""

import re
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.exports.tables import marker_columns, to_map, to_table
from app.exports.vcf import to_vcf
from app.formats.decoding.marker_map import with_unit_of_format
from app.http.context import TheStore
from app.http.listing import ALSO_CSV, Page, Tabulator
from app.store import Store
from app.store.rows import Rows
from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.base.errors import DataError
from models.genotypes.genotypes import Genotypes

LONGEST_STEM = 100  # characters, well within what any disk allows a file's name

router = APIRouter(prefix="/datasets", tags=["datasets"])

MEDIA_TYPES = {"csv": "text/csv", "map": "text/csv", "vcf": "text/plain"}  # text/vcf is a visiting card's
SUFFIXES = {"csv": "csv", "map": "map.csv", "vcf": "vcf"}


class MarkerRow(BaseModel):
    marker: str
    chromosome: str | None
    position: int | float | None = Field(description="In `map_unit`, or as uploaded where there is none")
    counted_allele: str | None = Field(description="The allele whose copies a dosage counts")
    other_allele: str | None
    map_unit: str | None = Field(description="As the file, its format or the upload stated it. Morgans became cM")
    centimorgans: int | float | None = Field(description="From a genetic map that came as well as `position`")
    alleles_observed: bool = Field(description="Whether the file declared no alleles, and these were seen in its calls")
    ploidy: int
    coding: str | None = Field(description="`dosage` if no call exceeds 1, so that the calls would not show it")


@router.get(
    "/{id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def export_dataset(id: str, store: TheStore, format: Literal["csv", "map", "vcf"] = "csv") -> StreamingResponse:
    """Genotypes as VCF, or as a CSV and its `map`, which are uploaded together. Phenotypes and aliases as CSV."""
    dataset = store.get(Dataset, id)
    if format == "csv":
        content = to_table(store.load(dataset))
    elif dataset.kind == "genotypes":
        content = (to_vcf if format == "vcf" else to_map)(_genotypes(store, dataset))
    else:
        raise DataError(
            "format_needs_genotypes",
            "The dataset {id!r} holds {kind}, and that format is for genotypes. Use `format=csv`.",
            id=id,
            kind=dataset.kind,
        )
    disposition = f'attachment; filename="{_stem(dataset.name) or dataset.id}.{SUFFIXES[format]}"'
    return StreamingResponse(content, media_type=MEDIA_TYPES[format], headers={"Content-Disposition": disposition})


@router.get("/{id}/markers", response_model=Page[MarkerRow], responses=ALSO_CSV)
def get_markers(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """The alleles, places and ploidy that a CSV of dosages leaves out."""
    columns = marker_columns(_genotypes(store, store.dataset(id, "genotypes")))
    return tabulator.page(columns, Rows(columns).as_dicts())


def _genotypes(store: Store, dataset: Dataset) -> Genotypes:
    genotypes: Genotypes = store.load(dataset)
    return replace(genotypes, markers=with_unit_of_format(genotypes.markers, summary_of(dataset).understood))


def _stem(name: str) -> str:
    """Return a name without its extensions, in characters that are safe in a header and on any disk."""
    stem = re.sub(r"(\.[A-Za-z]{2,4})+$", "", name)
    safe = re.sub(r"[^A-Za-z0-9-]+", "_", stem)
    return safe[:LONGEST_STEM].strip("_-")
