"""The HTTP API. The modules beside this one are what its routes share."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from app.api import document, errors
from app.api.access.keyring import Keyring
from app.api.finder import Finder
from app.api.middleware.gate import Gate
from app.api.middleware.observer import Observer
from app.api.middleware.shortcut import Shortcut
from app.api.routes import (
    adjustments,
    archives,
    brapi,
    charts,
    classifications,
    crosses,
    datasets,
    effects,
    exports,
    health,
    hosts,
    jobs,
    judgements,
    keys,
    merges,
    metrics,
    model_aliases,
    models,
    page,
    predict,
    predictions,
    quality,
    selections,
    session,
    trainings,
    webhooks,
)
from app.service import Service

DESCRIPTION = """Genomic prediction of disease resistance.

Upload genotypes and phenotypes to **/v1/datasets**, train with **/v1/trainings**, and score seedlings at
**/v1/models/{id}/predict**. **/v1/classifications** tells environments apart by their traits.
Send your key as `Authorization: Bearer KEY`."""


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="Roya",
        version=version("roya"),
        description=DESCRIPTION,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service, app.state.finder = service, Finder(service.store)
    app.state.keyring = Keyring(service)
    app.add_middleware(Shortcut, prefix="/v1", finder=app.state.finder)
    app.add_middleware(Gate, service=service, keyring=app.state.keyring)
    app.add_middleware(Observer, service=service)
    errors.install(app)
    v1 = APIRouter(
        prefix="/v1",
        dependencies=[
            Depends(HTTPBearer(auto_error=False)),  # only documents the key: the gate checks it
            Depends(document.refuse_unknown_parameters),
        ],
        responses=document.PROBLEMS,
    )
    # In the order of a season, which /docs follows. `effects` precedes `models`, whose /{id} would take /overlap.
    for resource in (
        *(datasets, exports, merges, quality, adjustments),
        *(trainings, classifications, jobs, charts),
        *(archives, effects, models, model_aliases),
        *(predict, predictions, selections, crosses, judgements),
        *(brapi, webhooks, hosts, keys, session),
    ):
        v1.include_router(resource.router)
    app.include_router(v1)
    app.include_router(page.router)
    app.include_router(health.router)
    app.include_router(metrics.router, responses=document.PROBLEMS)
    document.describe_problems(app)
    return app
