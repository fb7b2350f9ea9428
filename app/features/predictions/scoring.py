"""Scoring candidates with a stored model, for the predict route and for prediction jobs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from app.features.models.schemas import ModelView
from app.features.predictions.schemas import Scored
from app.formats import Understood
from app.formats.codings import require_same_coding
from app.formats.decoding.symbol_codings import require_same_symbols
from app.store import Store
from app.store.archive import Archiver
from app.store.models import predictor_of
from app.store.rows import Rows
from app.store.summaries import MODELS_REMEMBERED
from app.store.tables import Model, Prediction, new_id
from models.base.notices import Notice
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.prediction.predictions import Predictions
from models.prediction.predictor import Predictor

Table = Predictions | Rows

MOST_LACKING = 0.1  # of a model's markers. More than that are worth a warning
LEFT_AT_MEANS = Notice("gaps_left_at_means", ", which pulls values toward the mean.")
IMPUTED = Notice("gaps_imputed", ", and were imputed. Reliabilities allow for that.")


class Scoring(NamedTuple):
    """A `PredictReply` or a `ClassifyReply`, with its `predictions` kept apart and by column."""

    head: Scored
    table: Table

    def fields(self) -> dict[str, Any]:
        """Return the head as it is sent and stored, without the fields of the other kind of model."""
        return {name: value for name, value in self.head.model_dump(mode="json").items() if value is not None}


@lru_cache(maxsize=MODELS_REMEMBERED)
def genomic_view(model: Model) -> ModelView:
    """Return a genomic model's typed summary. Requests share the row for a second, and so share this too."""
    return ModelView.of(model)


def kept(
    store: Store, scoring: Scoring, folder: str | None, fingerprint: str | None = None, **datasets: str | None
) -> Prediction:
    """Return the predictions' database row, for the caller to add. Without a job's blob folder, it gets its own."""
    id = new_id("pred")
    summary = scoring.fields() | {"samples": len(scoring.table)}
    if fingerprint:
        summary["fingerprint"] = fingerprint
    archive = Archiver(store.blobs, folder or id).pack(scoring.table)
    return Prediction(
        id=id, job_id=folder or id, model_id=scoring.head.model_id, summary=summary, archive=archive, **datasets
    )


def score(
    store: Store,
    model: Model,
    genotypes: Genotypes,
    understood: Understood,
    allele_settings: AlleleSettings,
    progress: Callable[[float], None] = lambda share: None,
    aimed: Predictor | None = None,
) -> Scoring:
    """Return the candidates' predictions, with all the warnings on them.

    `understood` is how they were read. `aimed` is the model for some of its environments, if only those are wanted.
    """
    view = genomic_view(model)
    predictor = aimed or predictor_of(store, model)
    require_same_coding(predictor.training, view.provenance.genotypes.understood.coding, genotypes, understood)
    require_same_symbols(predictor.training, genotypes, understood)
    predictions, alignment = predictor.score(genotypes, allele_settings, progress)
    markers = alignment.markers
    warnings = [*view.warnings, *view.metrics.warnings, *understood.warnings, *alignment.warnings]
    lacking = view.markers - markers.matched
    if lacking > MOST_LACKING * view.markers:
        warnings.append(
            Notice(
                "lacking_markers",
                "{markers} of the model's markers are absent or unusable{consequence}",
                markers=lacking,
                consequence=LEFT_AT_MEANS if predictor.imputation == "mean" else IMPUTED,
            )
        )
    if predictions.reasons:
        warnings.append(
            Notice(
                "unscored_samples",
                "{unscored} of {samples} samples lack the calls for a value.",
                unscored=len(predictions.reasons),
                samples=len(predictions),
            )
        )
    head = Scored(model_id=model.id, markers=markers, orientation=alignment.orientation, warnings=warnings)
    return Scoring(head, predictions)
