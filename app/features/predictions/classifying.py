"""Assigning samples with a stored classifier, for the predict route and for prediction jobs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.features.classifications.schemas import ClassifierView
from app.features.predictions.schemas import ClassifyRequest, Scored, TraitMatch
from app.features.predictions.scoring import Scoring
from app.formats import Phenotypes
from app.store import Store
from app.store.models import classifier_of
from app.store.rows import Rows
from app.store.tables import Model
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import find_column, squeezed
from models.classification.trained import Assignment

MOST_UNUSED = 1000  # columns that a reply names, so that a very wide table does not swell it


def classify_table(store: Store, model: Model, table: Phenotypes) -> Scoring:
    """Return the class of each row of a table."""
    view = ClassifierView.of(model)
    columns = _matching(view, list(table.columns), table.file)
    unused = [name for name in table.columns if name not in (*columns, table.id_column)]
    ids = [f"row {line}" for line in table.lines] if table.id_column in columns else table.ids
    traits = np.column_stack([table.numbers(name) for name in columns])
    return _scoring(view, classifier_of(store, model).assign(ids, traits), unused)


def classify_json(store: Store, model: Model, request: ClassifyRequest) -> Scoring:
    """Return the class of each sample of a request."""
    view = ClassifierView.of(model)
    rows = request.rows()
    exact = set(view.traits)
    usual = {squeezed(trait): trait for trait in view.traits}
    spelling = {name: name if name in exact else usual.get(squeezed(name), name) for row in rows for name in row}
    rows = [{spelling[name]: value for name, value in row.items()} for row in rows]
    sent = list(dict.fromkeys(spelling.values()))
    columns = _matching(view, sent, "The request")
    unused = [name for name in sent if name not in columns]
    ids = [sample.id for sample in request.samples]
    traits = np.array([[row.get(name) for name in columns] for row in rows], np.float64)
    return _scoring(view, classifier_of(store, model).assign(ids, traits), unused)


def _matching(view: ClassifierView, sent: Sequence[str], source: str) -> list[str]:
    """Return the name that each trait was sent under. A trait that no sample names is refused, as likely misspelt."""
    try:
        return [find_column(trait, sent, source) for trait in view.traits]
    except DataError as error:
        raise DataError(
            "missing_trait",
            "{cause} The classifier needs that trait. If it was not measured, send it empty.",
            cause=error.notice,
        ) from None


def _scoring(view: ClassifierView, assignments: list[Assignment], unused: list[str]) -> Scoring:
    warnings = [*view.warnings, *view.metrics.warnings, *_doubts(assignments)]
    match = TraitMatch(matched=len(view.traits), unused=unused[:MOST_UNUSED])
    return Scoring(Scored(model_id=view.id, traits=match, warnings=warnings), Rows.of(assignments))


def _doubts(assignments: list[Assignment]) -> Iterator[Notice]:
    """Yield a warning for each kind of sample whose class is doubtful or missing."""

    def among_all(ids: list[str]) -> dict[str, Any]:
        return {"count": len(ids), "samples": len(assignments), "ids": ids}

    unlike_training = [sample.id for sample in assignments if sample.label and sample.outlier]
    out_of_range = [sample.id for sample in assignments if not sample.label and sample.outlier]
    imputed = [sample.id for sample in assignments if sample.label and sample.imputed]
    too_few_traits = [sample.id for sample in assignments if not sample.label and not sample.outlier]
    if unlike_training:
        yield Notice(
            "unlike_training",
            "{count} of {samples} samples are unlike anything in training, so their classes are doubtful: {ids}.",
            **among_all(unlike_training),
        )
    if out_of_range:
        yield Notice(
            "outside_training_range",
            "{count} of {samples} samples have a trait far outside its training range, and so no class: {ids}.",
            **among_all(out_of_range),
        )
    if imputed:
        yield Notice(
            "imputed_traits",
            "{count} of {samples} samples lack traits, which were taken from similar samples: {ids}.",
            **among_all(imputed),
        )
    if too_few_traits:
        yield Notice(
            "too_few_traits",
            "{count} of {samples} samples lack too many traits for a class: {ids}.",
            **among_all(too_few_traits),
        )
