"""Stable names, so that a LIMS calls one URL while the breeder changes the model behind it."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from pydantic import Field
from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from app.features.classifications.schemas import ClassifierView
from app.features.models.schemas import ModelView
from app.http.context import TheStore
from app.http.listing import ALSO_CSV, Lister, Page
from app.http.views import View, examples
from app.runtime.problems import Refusal
from app.store import Store
from app.store.models import find_model
from app.store.tables import Model, ModelAlias
from models.base.parameters import Parameters

LONGEST_QUOTED = 80  # characters of a mistaken name that a refusal repeats

router = APIRouter(prefix="/model-aliases", tags=["models"])

TAKEN = ("import", "overlap", "latest")  # routes under /v1/models, and a word of the command line
SPELLING = "Use up to 63 small letters, digits, dots and dashes, as in rust-current"
Name = Annotated[str, Path(description=SPELLING)]


class Promotion(Parameters):
    model_config = examples({"model": "model_0651f3c31d9a52c07e41"})

    model: str = Field(description="A model's ID")
    allow_other_trait: bool = Field(False, description="Even if its values mean something else than its forerunner's")


class AliasView(View):
    """Its `id` is the name."""

    model_id: str
    earlier: list[str] = Field(description="The models that it named before, the latest last")


@router.put("/{id}")
def promote_model(id: Name, promotion: Promotion, store: TheStore, request: Request) -> AliasView:
    """Name a model. The name then works wherever a model's ID does, and replies still give the exact `model_id`."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,62}", id):
        raise Refusal(
            422,
            "invalid_alias",
            "{name!r} cannot be an alias. {spelling}.",
            name=id[:LONGEST_QUOTED],
            spelling=SPELLING,
        )
    if id in TAKEN:
        raise Refusal(422, "reserved_alias", "{name!r} has a meaning of its own. Choose another name.", name=id)
    model = find_model(store, promotion.model)
    with store.transaction() as session:
        alias = session.get(ModelAlias, id)
    if alias and not promotion.allow_other_trait:
        _require_same_meaning(store.get(Model, alias.model_id), model)
    earlier = [*alias.earlier, alias.model_id] if alias else []
    if not alias or alias.model_id != model.id:
        _point(store, request, id, alias, model.id, earlier)
    return get_model_alias(id, store)


@router.post("/{id}/rollback")
def roll_back_model(
    id: str,
    store: TheStore,
    request: Request,
    from_model: Annotated[
        str | None, Query(description="Only if the name has this model. It makes a retry safe")
    ] = None,
) -> AliasView:
    """Go back to the latest of the name's earlier models that has not been deleted."""
    alias = store.get(ModelAlias, id)
    with store.transaction() as session:
        left = set(session.scalars(select(Model.id).where(Model.id.in_(alias.earlier))))
    earlier = [model for model in alias.earlier if model in left]
    if from_model not in (None, alias.model_id) or not earlier:
        raise Refusal(
            409,
            "cannot_roll_back",
            "{name!r} names {model!r}, and has {earlier} earlier models to go back to.",
            name=id,
            model=alias.model_id,
            earlier=len(left),
        )
    _point(store, request, id, alias, earlier[-1], earlier[:-1])
    return get_model_alias(id, store)


@router.get("", response_model=Page[AliasView], responses=ALSO_CSV)
def list_model_aliases(lister: Lister) -> Any:
    return lister.newest_first(ModelAlias, AliasView)


@router.get("/{id}")
def get_model_alias(id: str, store: TheStore) -> AliasView:
    return AliasView.of(store.get(ModelAlias, id))


@router.delete("/{id}", status_code=204)
def delete_model_alias(id: str, store: TheStore, request: Request) -> None:
    store.delete(ModelAlias, id)
    request.app.state.finder.forget()


def _point(
    store: Store, request: Request, name: str, old: ModelAlias | None, model_id: str, earlier: list[str]
) -> None:
    clash = Refusal(409, "alias_changed", "{name!r} or its model was changed meanwhile. Look at it again.", name=name)
    try:
        with store.transaction() as session:
            if not old:
                session.add(ModelAlias(id=name, model_id=model_id, earlier=earlier))
            elif not session.scalar(
                update(ModelAlias)
                .filter_by(id=name, model_id=old.model_id)
                .values(model_id=model_id, earlier=earlier)
                .returning(ModelAlias.id)
            ):
                raise clash
    except IntegrityError:
        raise clash from None
    request.app.state.finder.forget()


def _require_same_meaning(old: Model, new: Model) -> None:
    """Refuse a model of another trait. Callers would go on ranking by the same field, and keep the wrong plants."""
    before = _meaning(old)
    after = _meaning(new)
    if _thresholds(old) & _thresholds(new):
        after["resistant_at"] = before["resistant_at"]
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    if not set(_environments(old)) <= set(_environments(new)):  # one that gains some still answers all callers
        before["environments"] = _environments(old)
        after["environments"] = _environments(new) or None
        changed.append("environments")
    if changed:
        changes = "; ".join(f"{name} was {before.get(name)!r} and is {after.get(name)!r}" for name in changed)
        raise Refusal(
            409,
            "other_trait",
            "This model's values mean something else than the alias's: {changes}. "
            "If that is meant, set `allow_other_trait`.",
            changes=changes.replace(" None", " unset"),
            changed=changed,
        )


def _meaning(model: Model) -> dict[str, Any]:
    """Return the settings that say what a model's values mean, such as its trait and better direction."""
    if model.kind == "classifier":
        return {"label": ClassifierView.of(model).label}
    trait = ModelView.of(model).trait.model_dump(mode="json")
    return {name: trait[name] for name in ("column", "classes", "combine", "better", "resistant_at")}


def _environments(model: Model) -> list[str]:
    environments = ModelView.of(model).environments if model.kind == "genomic" else None
    return [environment.name for environment in environments or ()]


def _thresholds(model: Model) -> set[float]:
    """Return a model's `resistant_at` and its cut. One of release 0.1.0 may hold the cut as its `resistant_at`."""
    if model.kind == "classifier":
        return set()
    trait = ModelView.of(model).trait
    return {threshold for threshold in (trait.resistant_at, trait.resistance_cut) if threshold is not None}
