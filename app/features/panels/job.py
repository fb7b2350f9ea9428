"""The job that chooses a panel, what it needs and its cost."""

from collections.abc import Sequence

from app.features.models.schemas import ModelView
from app.features.panels.schemas import PanelRequest, PanelResult
from app.jobs.estimates import loaded_bytes
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store import Store
from app.store.models import find_model
from app.store.tables import Lane, Model
from models.base.errors import DataError
from models.base.notices import Notice
from models.imputation.imputer import imputer_cost
from models.methods import BASELINE
from models.numerics.cost import Cost, Sizes
from models.panels.choice import choice_cost
from models.prediction.costs import fit_cost
from models.training.mixed_fit import products_cost

BYTES_PER_HELD_OUT_CALL = 10  # as it is sent, imputed and predicted from
LEAST_FOLDS = 2


def panel_models(store: Store, request: PanelRequest) -> list[Model]:
    """Return the request's models, each once. One that a panel cannot be chosen or validated for is refused."""
    models = {model.id: model for model in (find_model(store, name) for name in request.models)}
    for model in models.values():
        if model.kind != "genomic":
            raise DataError(
                "wrong_kind_of_model",
                "{model!r} is a classifier. `models` needs models from trainings.",
                model=model.id,
            )
        if not request.skip_validation and model.phenotypes_id is None:
            raise without_scores(model, Notice("model_was_imported", "it was imported, without its datasets"))
    return list(models.values())


def without_scores(model: Model, cause: Notice) -> DataError:
    """Return the refusal of a model whose training cannot be repeated."""
    return DataError(
        "model_without_scores",
        "A panel cannot be validated for {model!r}, since the scores that it was trained on are not here: {cause}. "
        "Train it again, or set `skip_validation` for the markers alone.",
        model=model.id,
        cause=cause,
    )


def admit_panel(budget: Budget, request: PanelRequest, models: Sequence[Model], folds: int = LEAST_FOLDS) -> None:
    """Refuse a panel that would pass the budget. Every model is fitted, and takes part in a choice, in each fold."""
    largest = max([request.count, *request.other_sizes])
    kept = Cost()
    final = Cost()
    fold = Cost()
    for model in models:
        view = ModelView.of(model)
        environments = len(view.environments or ()) or 1
        sizes = Sizes(
            view.plants, view.markers, environments=environments, traits=len(view.provenance.traits or ()) or 1
        )
        kept = kept.beside(Cost(bytes=loaded_bytes(model)))
        final = final.beside(choice_cost(sizes, request.count) + imputer_cost(sizes))
        if not request.skip_validation:
            kept = kept.beside(Cost(bytes=view.plants * view.markers)).beside(products_cost(sizes))
            held_out = Cost(bytes=BYTES_PER_HELD_OUT_CALL * view.plants * view.markers / folds)
            fits = fit_cost(view.trained_with(), sizes) + fit_cost(BASELINE, sizes)
            fold = fold.beside(
                fits + choice_cost(sizes, min(largest, view.markers)) + imputer_cost(sizes).beside(held_out)
            )
    at_once = Cost(folds * fold.seconds, min(budget.threads, folds) * fold.bytes)
    budget.require(
        kept.beside(final + at_once),
        Notice("panel_size", "Choosing up to {markers:,} markers", markers=largest),
        Notice("choose_a_smaller_panel", "Ask for fewer `models` or smaller `sizes`, or set `skip_validation`."),
    )


PANEL = JobKind("panel", Lane.LONG, PanelRequest, PanelResult, steps="panels")
