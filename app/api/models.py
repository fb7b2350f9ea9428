"""Trained models."""

import math
from typing import Any

from fastapi import APIRouter

from app.api.context import TheStore
from app.api.listing import ALSO_CSV, Lister, Page, Tabulator
from app.schemas.models import Effect, HeldOut, ModelView
from app.scoring import predictor_of
from app.store.rows import Rows
from app.store.tables import Model

router = APIRouter(prefix="/models", tags=["models"])


@router.get("", response_model=Page[ModelView], responses=ALSO_CSV)
def list_models(lister: Lister) -> Any:
    return lister.newest_first(Model, ModelView)


@router.get("/{id}")
def get_model(id: str, store: TheStore) -> ModelView:
    return ModelView.of(store.get(Model, id))


@router.delete("/{id}", status_code=204)
def delete_model(id: str, store: TheStore) -> None:
    """Refused while a stored prediction or a running job uses it."""
    store.delete(Model, id)


@router.get("/{id}/effects", response_model=Page[Effect], responses=ALSO_CSV)
def get_effects(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Marker effects. A nonlinear model gives those of GBLUP on the same plants."""
    predictor = predictor_of(store, store.get(Model, id))
    markers = predictor.panel.markers
    columns = {
        "marker": markers.names,
        "counted_allele": [allele or None for allele in markers.counted],
        "other_allele": [allele or None for allele in markers.other],
        "chromosome": [chromosome or None for chromosome in markers.chromosomes],
        "position": [None if math.isnan(position) else position for position in markers.positions.tolist()],
        "frequency": (predictor.panel.means / predictor.panel.ploidy).tolist(),
        **{name: column.tolist() for name, column in predictor.marker_effects.items()},
    }
    return tabulator.page(Effect.model_fields, Rows(columns).as_dicts())


@router.get("/{id}/held-out", response_model=Page[HeldOut], responses=ALSO_CSV)
def get_held_out_predictions(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Each plant's prediction by each fit that had not seen it."""
    return tabulator.page(HeldOut.model_fields, store.load(store.get(Model, id), "held_out").as_dicts())
