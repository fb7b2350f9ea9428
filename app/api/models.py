"""Trained models."""

from typing import Any

from fastapi import APIRouter

from app.api.context import TheStore
from app.api.listing import ALSO_CSV, Lister, Page, Tabulator
from app.problems import Refusal
from app.schemas.models import Candidate, CurvePoint, HeldOut, ModelView
from app.scoring import predictor_of
from app.store import Store
from app.store.tables import Model
from models.tuning.fits import SearchedFit
from models.tuning.scoreboard import Scoreboard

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


@router.get("/{id}/held-out", response_model=Page[HeldOut], responses=ALSO_CSV)
def get_held_out_predictions(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Each plant's prediction by each fit that had not seen it."""
    return tabulator.page(HeldOut.model_fields, store.load(store.get(Model, id), "held_out").as_dicts())


@router.get("/{id}/search", response_model=Page[Candidate], responses=ALSO_CSV)
def get_search(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Every candidate of the final fit's search, the chosen one first. The best scores are optimistic."""
    scoreboard = _scoreboard(store, id)
    return tabulator.page(scoreboard.columns, scoreboard.rows())


@router.get("/{id}/search/curves", response_model=Page[CurvePoint], responses=ALSO_CSV)
def get_search_curves(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """The mean score and time of the candidates that share a parameter's value."""
    return tabulator.page(CurvePoint.model_fields, _scoreboard(store, id).curves)


def _scoreboard(store: Store, id: str) -> Scoreboard:
    fit = predictor_of(store, store.get(Model, id)).fit
    if not isinstance(fit, SearchedFit):
        raise Refusal(404, f"The model {id!r} comes from no search. Give its method a `search`, and train again.")
    return fit.scoreboard
