"""Judging a model's kept predictions by the scores that came later."""

import numpy as np
from pydantic import ValidationError
from sqlalchemy import select

from app.features.judgements.job import JUDGEMENT
from app.features.judgements.schemas import JudgementRequest, JudgementResult
from app.features.models.schemas import ModelView
from app.formats import Phenotypes
from app.store import Store
from app.store.archive import Archiver
from app.store.models import find_model, predictor_of
from app.store.tables import Model, Prediction
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import squeezed
from models.prediction.later_environments import judge_by_environment
from models.prediction.later_scores import (
    MIN_PLANTS,
    KeptPrediction,
    against_promise,
    is_revised,
    judge_by_later_scores,
    plants_to_judge,
    predicted_twice,
)
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import Trait
from models.validation.judgement import mean_over_environments
from worker.shared.ids import load_matched
from worker.steps import Context, Done

NOT_BY_ENVIRONMENT = Notice(
    "not_judged_by_environment",
    "The scores were judged against the plants' overall values. To judge within environments, name their column in "
    "`environment_column`. Each needs {fewest} predicted plants.",
    fewest=MIN_PLANTS,
)


class LaterTrait(Trait):
    prefix = ""  # a judgement has these fields at its top


def start(context: Context) -> Done:
    """Return how each plant's latest kept prediction agrees with its scores. Training plants do not count."""
    store = context.store
    request = JUDGEMENT.request_of(context.job)
    model = find_model(store, request.model)
    predictor = predictor_of(store, model)
    view = ModelView.of(model)
    kept, revised = _latest(store, model, request.predictions)
    columns = [request.column] if isinstance(request.column, str) else request.column or view.trait.columns
    scores, matching_warnings = load_matched(store, request.phenotypes, kept, request.aliases, columns)
    sheet = ScoreSheet.read(scores, _later_trait(view.trait, request, scores))
    breeding_values = {id: prediction.breeding_value for id, prediction in kept.items()}
    ids, left_out = plants_to_judge(model.id, predictor, breeding_values, sheet)
    twice = predicted_twice(ids, revised, batches_named=bool(request.predictions))

    column = request.environment_column or _if_present(view.provenance.environment_column, scores)
    apart = None
    if column:
        to_judge = {id: kept[id] for id in ids}
        apart = judge_by_environment(view.trait, predictor, sheet, column, to_judge, request.design, context.progress)
    if apart and apart.figures:
        figures = mean_over_environments(list(apart.figures.values()), len(apart.plants))
        warnings = apart.warnings
    else:
        predicted = np.array([kept[id].value for id in ids])
        called = np.array([kept[id].resistant for id in ids])
        figures, warnings = judge_by_later_scores(
            view.trait, sheet, ids, predicted, called, request.design, context.progress
        )
        if column or predictor.environments:
            warnings = [*warnings, NOT_BY_ENVIRONMENT]
    expected = view.metrics.predictive_ability
    scored = kept.keys() & sheet.ids
    result = JudgementResult(
        model_id=model.id,
        expected_ability=expected,
        training_plants=len(scored) - len(ids),
        without_scores=len(kept) - len(scored),
        environments=(apart and apart.figures) or None,
        warnings=matching_warnings + left_out + warnings + against_promise(figures, expected) + twice,
        **figures.model_dump(),
    )
    return Done([], result)


def _latest(store: Store, model: Model, chosen: list[str] | None) -> tuple[dict[str, KeptPrediction], set[str]]:
    """Each plant's last prediction, and the plants that had another before."""
    foreign = [id for id in chosen or () if store.get(Prediction, id).model_id != model.id]
    if foreign:
        raise DataError(
            "predictions_of_another_model",
            "{predictions} came from another model than {model}. Name that one in `model`.",
            predictions=foreign,
            model=model.id,
        )
    query = select(Prediction.job_id, Prediction.archive).filter_by(model_id=model.id).order_by(Prediction.id)
    with store.transaction() as session:
        archives = session.execute(query.where(Prediction.id.in_(chosen)) if chosen else query).all()
    latest: dict[str, KeptPrediction] = {}
    revised = set()
    for folder, archive in archives:
        table = Archiver(store.blobs, folder).unpack(archive)
        for row, breeding_value in zip(table.as_dicts(), table.figures["breeding_value"].tolist(), strict=True):
            if row["value"] is None:
                continue
            prediction = KeptPrediction(row["value"], row["resistant"], breeding_value, row.get("environments", {}))
            if row["id"] in latest and is_revised(latest[row["id"]].value, prediction.value):
                revised.add(row["id"])
            latest[row["id"]] = prediction
    if not latest:
        raise DataError(
            "no_kept_predictions",
            "No predictions of {model} were kept. Score the plants first: with `POST /v1/predictions`, or with "
            "`roya predict --keep`.",
            model=model.id,
        )
    return latest, revised


def _if_present(column: str | None, scores: Phenotypes) -> str | None:
    return column if column and squeezed(column) in map(squeezed, scores.columns) else None


def _later_trait(trained: Trait, request: JudgementRequest, scores: Phenotypes) -> Trait:
    """How to read the later table: as in training, but for what the request says or the table lacks."""
    columns = request.column or trained.column
    is_wide = not isinstance(columns, str) and len(columns) > 1
    date_column = request.date_column or (None if is_wide else _if_present(trained.date_column, scores))
    days = request.days
    if trained.combine == "audpc" and not date_column and not days:
        days = trained.days
        if not is_wide or len(days or ()) != len(columns):
            raise DataError(
                "later_dates_unknown",
                "The model predicts an area under the curve, and these scores are not laid out like its training's. "
                "Name a `column` for each date and give their `days`, or name the `date_column`.",
            )
    plot_columns = request.plot_columns
    if plot_columns is None and trained.plot_columns is not None:
        plot_columns = [column for column in trained.plot_columns if _if_present(column, scores)]
    is_combined = is_wide or date_column or plot_columns is not None or not request.design
    try:
        return LaterTrait(
            column=columns,
            better=trained.better,
            classes=request.classes or trained.classes,
            combine=trained.combine or ("mean" if is_combined else None),  # unfair means are refused
            days=days,
            date_column=date_column,
            plot_columns=plot_columns,
            weight_column=request.weight_column or _if_present(trained.weight_column, scores),
            allow_unequal_evaluations=request.allow_unequal_evaluations or trained.allow_unequal_evaluations,
            allow_outliers=request.allow_outliers,
        )
    except ValidationError as error:
        raise DataError(
            "inconsistent_trait", "{cause}.", cause=error.errors()[0]["msg"].removeprefix("Value error, ")
        ) from None
