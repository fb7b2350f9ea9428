"""A model's training plants, with the values that all of their records and relatives give them."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from app.features.model_plants.schemas import TrainingPlant, TrainingPlantInEnvironments
from app.features.predictions.job import admit_scoring
from app.features.predictions.scoring import genomic_view
from app.http.context import TheStore
from app.http.sheets import ALSO_FILES, Browser, SheetPage
from app.http.views import Warnings
from app.store import Store
from app.store.models import find_model, predictor_of
from app.store.sheets import Sheet
from app.store.summaries import size_of
from app.store.tables import Model
from models.prediction.predictions import RELIABILITY_IN, VALUE_IN, rounded

router = APIRouter(prefix="/models", tags=["models"])


@router.get("/{id}/plants", response_model=SheetPage[TrainingPlant | TrainingPlantInEnvironments], responses=ALSO_FILES)
def get_plants(id: str, request: Request, store: TheStore, browser: Browser) -> Response:
    """Every training plant, the best first. With environments, `sort` also takes the like of `value in North`."""
    model = find_model(store, id)
    admit_scoring(request.app.state.service.budget, model, size_of(model).plants)
    environments = predictor_of(store, model).environments
    view = genomic_view(model)
    warned = Warnings(warnings=[*view.warnings, *view.metrics.warnings])
    as_item = partial(_nested, environments.names) if environments else dict
    return browser.show_sheet(_sheet(store, model.id), f"{model.id}-plants", warned, as_item)


@lru_cache(maxsize=2)
def _sheet(store: Store, model_id: str) -> Sheet:
    predictor = predictor_of(store, store.get(Model, model_id))
    predictions = predictor.score_training_plants()
    records = predictor.training_set.records
    count = len(predictions)
    round_each = np.vectorize(rounded)
    by_environment = predictions.by_environment.columns() if predictions.by_environment else {}
    columns = {
        "id": np.array(predictions.ids),
        **{name: round_each(predictions.figures[name]) for name in ("value", "breeding_value", "reliability")},
        "genotyped": np.ones(count),
        "records": np.full(count, np.nan) if records is None else records.astype(float),
        **{name: round_each(cells) for name, cells in by_environment.items()},
    }
    best_first = np.argsort(-predictor.sign * columns["value"], kind="stable")
    return Sheet({name: cells[best_first] for name, cells in columns.items()}, {"genotyped": "bool", "records": "int"})


def _nested(environments: list[str], row: dict[str, Any]) -> dict[str, Any]:
    """Return a row of the table in the shape of `TrainingPlantInEnvironments`."""
    values = {name: row.pop(VALUE_IN + name) for name in environments}
    reliabilities = {name: row.pop(RELIABILITY_IN + name) for name in environments}
    return row | {"environments": values, "environment_reliabilities": reliabilities}
