"""Marker effects: a model's table, and the overlap between models."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.features.models.aims import checked_aim
from app.features.models.schemas import Effect, ModelView
from app.formats.decoding.marker_map import with_unit_of_format
from app.http.context import TheStore
from app.http.listing import ALSO_CSV, Page, Tabulator
from app.runtime.problems import Refusal
from app.store.models import find_model, predictor_of
from app.store.rows import Rows
from models.breeding.overlap import Overlap, overlaps
from models.breeding.qtl import near_qtl
from models.genotypes.map_units import MapUnit

router = APIRouter(prefix="/models", tags=["models"])


@router.get("/overlap", response_model=Page[Overlap], responses=ALSO_CSV)
def get_overlap(
    model: Annotated[list[str], Query(max_length=8, description="A model's ID. Repeat it")],
    store: TheStore,
    tabulator: Tabulator,
    share: Annotated[float, Query(gt=0, le=1, description="Of the markers, that count as the largest")] = 0.1,
) -> Any:
    """For each pair of models, how many of their largest absolute effects fall on the same markers."""
    predictors = {id: predictor_of(store, find_model(store, id)) for id in model}
    if len(predictors) < 2:
        raise Refusal(
            422,
            "too_few_models",
            "An overlap needs two different models or more: {example}.",
            example="`?model=A&model=B`",
        )
    return tabulator.page(Overlap.model_fields, [overlap.model_dump() for overlap in overlaps(predictors, share)])


@router.get("/{id}/effects", response_model=Page[Effect], responses=ALSO_CSV)
def get_effects(
    id: str,
    store: TheStore,
    tabulator: Tabulator,
    qtl: Annotated[
        list[str] | None, Query(max_length=200, description="`chromosome:position`, or a marker's name. Repeat it")
    ] = None,
    window_cm: Annotated[float | None, Query(ge=0, le=1e4, description="How near a QTL counts. Unset: 10")] = None,
    window_bp: Annotated[float | None, Query(ge=0, le=1e12, description="The same, for a map in base pairs")] = None,
    map_unit: Annotated[MapUnit | None, Query(description="For `qtl`, if the map has no unit. M is Morgans")] = None,
    environment: Annotated[str | None, Query(description="One of the model's. Unset: the mean of all")] = None,
) -> Any:
    """Marker effects. A model that has none of its own gives those of GBLUP on the same plants."""
    model = find_model(store, id)
    predictor = predictor_of(store, model)
    view = ModelView.of(model)
    if environment is not None:
        predictor = predictor.aimed_at(checked_aim(view, [environment], "environment"))
    understood = view.provenance.genotypes.understood
    markers = with_unit_of_format(predictor.panel.markers, understood)
    columns = {
        "marker": markers.names,
        "counted_allele": [allele or None for allele in markers.counted],
        "other_allele": [allele or None for allele in markers.other],
        "chromosome": [chromosome or None for chromosome in markers.chromosomes],
        "position": [None if math.isnan(position) else position for position in markers.positions.tolist()],
        "frequency": (predictor.panel.means / predictor.panel.ploidy).tolist(),
        **{name: column.tolist() for name, column in predictor.marker_effects.items()},
        **(near_qtl(markers, qtl, window_cm, window_bp, map_unit) if qtl else {}),
    }
    return tabulator.page(Effect.model_fields, Rows(columns).as_dicts())
