"""Trained models."""

from typing import Any, Literal

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from app.features.classifications.schemas import ClassifierView, HeldOutClass
from app.features.models.schemas import Candidate, HeldOut, ModelView
from app.http.context import TheFinder, TheStore
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator
from app.http.views import View
from app.runtime.problems import Refusal
from app.store import Store
from app.store.latest import latest_model
from app.store.models import classifier_of, find_model, predictor_of
from app.store.tables import Model
from models.classification.importance import Importance
from models.tuning.results import CurvePoint, SearchResults

router = APIRouter(prefix="/models", tags=["models"])

VIEWS: dict[str, type[View]] = {"genomic": ModelView, "classifier": ClassifierView}


@router.get("", response_model=Page[ModelView | ClassifierView], responses=ALSO_CSV)
def list_models(lister: Lister, kind: Literal["genomic", "classifier"] | None = None) -> Any:
    return lister.newest_first(Model, VIEWS, kind=kind)


@router.get("/{id}", response_model=ModelView | ClassifierView)
def get_model(id: str, store: TheStore) -> Any:
    """Here `id` may also be `latest`: the best model of the last training or classification."""
    model = latest_model(store) if id == "latest" else find_model(store, id)
    return VIEWS[model.kind].of(model)


@router.delete("/{id}", status_code=204)
async def delete_model(id: str, store: TheStore, finder: TheFinder) -> None:
    """Refused while a stored prediction or a running job uses it."""
    try:
        await run_in_threadpool(store.delete, Model, id)
    finally:
        finder.forget()


@router.get("/{id}/held-out", response_model=Page[HeldOut | HeldOutClass], responses=ALSO_CSV)
def get_held_out_predictions(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Each sample's prediction by each fit that had not seen it."""
    model = find_model(store, id)
    row = HeldOut if model.kind == "genomic" else HeldOutClass
    table = store.load(model, "held_out")
    columns = [name for name in row.model_fields if name != "environment" or name in table.columns]
    return tabulator.page(columns, table.as_dicts())


@router.get("/{id}/importance", response_model=Page[Importance], responses=ALSO_CSV)
def get_importance(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """How much a classifier needs each trait, the most needed first. Empty if it was not validated."""
    importances = classifier_of(store, find_model(store, id)).importances
    return tabulator.page(Importance.model_fields, [row.model_dump() for row in importances])


@router.get("/{id}/search", response_model=Page[Candidate], response_model_exclude_unset=True, responses=ALSO_CSV)
def get_search(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Every candidate of the final fit's search, the chosen one first. The best scores are optimistic."""
    search_results = _search_results(store, id)
    return tabulator.page(search_results.columns, search_results.rows())


@router.get(
    "/{id}/search/curves", response_model=Page[CurvePoint], response_model_exclude_unset=True, responses=ALSO_CSV
)
def get_search_curves(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """The mean score and time of the candidates that share a parameter's value."""
    curves = [point.model_dump(exclude_unset=True) for point in _search_results(store, id).curves]
    return tabulator.page(curves[0], curves)


def _search_results(store: Store, id: str) -> SearchResults:
    model = find_model(store, id)
    fit = predictor_of(store, model).fit if model.kind == "genomic" else classifier_of(store, model).classification
    search_results = getattr(fit, "search_results", None)
    if not search_results:
        raise Refusal(
            404,
            "no_search",
            "The model {id!r} comes from no search. Give its method a `search`, and train again.",
            id=id,
        )
    return search_results
