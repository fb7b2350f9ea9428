"""A process that loads an imported model and predicts with it. Any failure refuses the model."""

import io
import json
import math
import signal
import sys
from typing import Any
from zipfile import ZipFile

import numpy as np

from app.features.classifications.schemas import ClassifierView, HeldOutClass
from app.features.model_files.job import MODEL_IMPORT
from app.features.models.schemas import HeldOut, ModelView
from app.runtime.settings import Settings
from app.store import Store
from app.store.archive import Archiver, blobs_named
from app.store.blobs import Blobs
from app.store.bundle import is_compressed
from app.store.model_file import Heading
from app.store.tables import Job, now
from models.classification.trained import TrainedClassifier
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.prediction.predictions import Prediction
from models.prediction.predictor import Predictor
from worker.jobs import load_steps
from worker.jobs.model_files import parts

SECONDS = 600  # a tree with a cycle would never end
SAMPLES = 256  # enough to reach most branches of a tree, and still quick


def main(job_id: str) -> None:
    """Load the model that a job imports and predict with it, or raise."""
    signal.alarm(SECONDS)
    load_steps()  # a record can be read only once its class is imported
    store = Store(Settings())
    request = MODEL_IMPORT.request_of(store.get(Job, job_id))
    summary, *archives = parts(store.blobs, job_id, request)
    record, held_out = (_unpack(store.blobs, job_id, archive) for archive in archives)
    heading = Heading.model_validate(json.loads(summary))
    genomic = heading.kind == "genomic"
    if genomic:
        _predict(record, ModelView(id=heading.id, created_at=now(), **heading.summary))
    else:
        _classify(record, ClassifierView(id=heading.id, created_at=now(), **heading.summary))
    for row in held_out.as_dicts():
        (HeldOut if genomic else HeldOutClass).model_validate(row)


def _unpack(blobs: Blobs, folder: str, archive: bytes) -> Any:
    _require(not is_compressed(ZipFile(io.BytesIO(archive)), len(archive)), "arrays are not compressed")
    for digest, size in blobs_named(archive).items():
        _require(digest.isalnum() and blobs.size(folder, digest) == size, "blobs are whole")
    return Archiver(blobs, folder).unpack(archive)


def _predict(predictor: Predictor, view: ModelView) -> None:
    """Predict the model's own plants, which reach its trees' branches. Raise if its parts do not fit together."""
    panel = predictor.panel
    calls = predictor.training_set.plants.population.calls
    markers = view.markers, calls.shape[1], len(panel.markers), len(panel.means), len(panel.variances)
    _require(len(set(markers)) == 1 and view.ploidy == panel.ploidy, "the parts agree on the markers")
    calls = calls[:: math.ceil(len(calls) / SAMPLES)].copy()
    candidates = Genotypes([f"trial {row}" for row in range(len(calls))], panel.markers, calls, panel.ploidy)
    predictions, _ = predictor.score(candidates, AlleleSettings(trust_coding=True))
    values = [row.value for row in map(Prediction.model_validate, predictions.as_dicts()) if not row.reason]
    _require(np.isfinite(np.array(values, float)).all(), "values are finite")
    records = predictor.training_set.records
    _require(records is None or records.shape == (len(predictor.training_set.plants),), "each plant has its records")
    names = predictor.environments.names if predictor.environments else []
    _require(names == [each.name for each in view.environments or ()], "the parts agree on the environments")
    _require(predictor.aim is None, "the model is for all of its environments")
    if predictions.by_environment:
        aimed, _ = predictor.aimed_at(np.eye(len(names))[-1]).score(candidates, AlleleSettings(trust_coding=True))
        figures = [*predictions.by_environment.columns().values(), *aimed.figures.values()]
        _require(np.isfinite(figures).all(), "figures in environments are finite")


def _classify(classifier: TrainedClassifier, view: ClassifierView) -> None:
    _require((view.traits, view.classes) == (classifier.traits, classifier.classes), "the parts agree on the traits")
    standard = np.random.default_rng(0).normal(size=(SAMPLES, len(view.traits)))
    original = classifier.classification.scaling.original
    traits = np.array([[original(trait, value) for trait, value in enumerate(row)] for row in standard])
    traits[0, 0] = np.nan
    assignments = classifier.assign([str(row) for row in range(SAMPLES)], traits)
    _require(np.isfinite([each.probability or 0 for each in assignments]).all(), "probabilities are finite")


def _require(holds: object, claim: str) -> None:
    if not holds:
        raise ValueError(f"Expected that {claim}")


if __name__ == "__main__":
    main(sys.argv[1])
