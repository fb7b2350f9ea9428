"""The model that `latest` stands for."""

from pydantic import BaseModel
from sqlalchemy import func, select

from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import AuditEntry, Job, Model, Status
from models.base.notices import examples

KINDS = "training", "classification"
STARTS = [f"POST /v1/{kind}s" for kind in KINDS]
REMEDY = "Name a model: GET /v1/models lists them."


class _BestModel(BaseModel):
    """What the results of a training and a classification share."""

    model_id: str


def latest_model(store: Store) -> Model:
    """Return the best model of the last training or classification. An earlier job's may be of another trait."""
    with store.transaction() as session:
        job = session.scalar(select(Job).where(Job.kind.in_(KINDS)).order_by(Job.id.desc()).limit(1))
        later = AuditEntry.target > (job.id if job else "")  # only the audit log remembers a job that was deleted
        deleted = session.scalar(select(func.max(AuditEntry.target)).where(later, AuditEntry.action.in_(STARTS)))
        if deleted:
            left = session.scalars(select(Model.id).filter_by(job_id=deleted).order_by(Model.id)).all()
            raise Refusal(
                409,
                "latest_job_deleted",
                "The latest job, {job!r}, was deleted, and left {models}. {remedy}",
                job=deleted,
                models=examples(left) or "no model",
                remedy=REMEDY,
            )
    if not job:
        raise Refusal(
            404,
            "nothing_trained",
            "Nothing has been trained here. Run {command} first, with the same --url or --data-dir.",
            command="`roya train`",
        )
    if job.status != Status.SUCCEEDED or not job.result:
        raise Refusal(
            409,
            "latest_job_without_model",
            "The latest {kind} has no model ({status}). {remedy}",
            kind=job.kind,
            status=job.status,
            remedy=REMEDY,
        )
    return store.get(Model, _BestModel.model_validate(job.result).model_id)
