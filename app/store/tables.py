"""The SQL schema. Every change to it needs a migration."""

import secrets
import time
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, Index, LargeBinary, MetaData, String, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from app.store.released import with_warning_codes


class Status(StrEnum):
    WAITING = "waiting"  # a step whose earlier stage has not ended
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Lane(StrEnum):
    QUICK = "quick"  # imports and predictions, which never wait behind a fit
    LONG = "long"


def new_id(prefix: str) -> str:
    """Return a new ID. Those of one kind sort by age, so an ID is also a list's cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(3)}"


def now() -> datetime:
    """Return the present moment in UTC."""
    return datetime.now(UTC)


def utc(moment: datetime) -> datetime:
    """Return the moment in UTC. SQLite hands times back without their zone."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


class StoredResult(TypeDecorator[dict[str, Any]]):
    """A job's result or a product's summary, as JSON. It is read as today's release would have stored it."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        """Return the stored JSON, with codes for warnings that were stored without."""
        return with_warning_codes(value) if isinstance(value, dict) else value


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
        datetime: DateTime(timezone=True),
        bytes: LargeBinary,
        Status: String,
        Lane: String,
    }


class Resource(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class ApiKey(Resource):
    __tablename__ = "api_keys"

    sha256: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(server_default="first")
    scope: Mapped[str] = mapped_column(server_default="admin")
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class SignIn(Base):
    """The page's cookie counts only while its row is here."""

    __tablename__ = "sign_ins"

    id: Mapped[str] = mapped_column(primary_key=True)
    expires: Mapped[float]


class AuditEntry(Resource):
    __tablename__ = "audit_log"

    key_id: Mapped[str | None]  # none for ROYA_API_KEY, and for a command run on the server
    who: Mapped[str]
    action: Mapped[str]
    target: Mapped[str | None] = mapped_column(index=True)
    status: Mapped[int | None]
    request_id: Mapped[str | None]


class Job(Resource):
    __tablename__ = "jobs"

    kind: Mapped[str]
    status: Mapped[Status] = mapped_column(default=Status.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    activity: Mapped[str | None]
    request: Mapped[dict[str, Any]]
    uses: Mapped[list[str]]  # IDs of what must not be deleted while it runs, and the request's fingerprint
    result: Mapped[dict[str, Any] | None] = mapped_column(StoredResult)
    error: Mapped[dict[str, Any] | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Step(Base):
    """A part of a job that one thread runs. Steps of one stage run side by side. They go when the job ends."""

    __tablename__ = "steps"
    __table_args__ = (Index(None, "status", "lane"), Index(None, "job_id", "status"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    lane: Mapped[Lane]
    stage: Mapped[int]
    action: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    activity: Mapped[str]
    share: Mapped[float]  # of the job's progress
    status: Mapped[Status]
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)  # only the latest attempt may write
    crashes: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[float] = mapped_column(default=0.0)
    output: Mapped[bytes | None] = mapped_column(deferred=True)


class Worker(Base):
    """A warm worker's last sign of life."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    lane: Mapped[Lane]
    seen_at: Mapped[float]


class Product(Resource):
    """What a job made. It never changes, and its large arrays lie in that job's blob folder."""

    __abstract__ = True

    job_id: Mapped[str] = mapped_column(index=True)
    summary: Mapped[dict[str, Any]] = mapped_column(StoredResult)
    archive: Mapped[bytes] = mapped_column(deferred=True)


class Dataset(Product):
    __tablename__ = "datasets"

    kind: Mapped[str]
    name: Mapped[str]


class Model(Product):
    __tablename__ = "models"

    kind: Mapped[str] = mapped_column(server_default="genomic")  # or classifier
    genotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    phenotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)  # none if imported
    held_out: Mapped[bytes] = mapped_column(deferred=True)


class Prediction(Product):
    __tablename__ = "predictions"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)
    genotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    phenotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)  # for a classifier


class QualityReport(Product):
    __tablename__ = "quality_reports"

    genotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    phenotypes_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)


class Selection(Product):
    __tablename__ = "selections"

    genotypes_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)


class CrossPlan(Product):
    __tablename__ = "cross_plans"

    genotypes_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)


class Scan(Product):
    __tablename__ = "scans"

    genotypes_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    phenotypes_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)


class ScanFindings(Resource):
    """The markers that the scan of this `id` found. It outlives the scan, and holds no call or score."""

    __tablename__ = "scan_findings"

    trait: Mapped[str]
    values_sha256: Mapped[str]
    plant_digests: Mapped[bytes]
    summary: Mapped[dict[str, Any]]


class ModelAlias(Resource):
    """A stable name for a model. Its `id` is the name."""

    __tablename__ = "model_aliases"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)
    earlier: Mapped[list[str]]  # the models that it named before, the latest last


class AllowedHost(Resource):
    __tablename__ = "allowed_hosts"

    host: Mapped[str]
    port: Mapped[int | None]


class Connection(Resource):
    """A BrAPI server."""

    __tablename__ = "connections"

    summary: Mapped[dict[str, Any]]
    sealed_token: Mapped[str | None]


class Webhook(Resource):
    __tablename__ = "webhooks"

    summary: Mapped[dict[str, Any]]
    sealed_secret: Mapped[str]
    enabled: Mapped[bool] = mapped_column(default=True)


class Delivery(Resource):
    """The outbox, and afterwards the log."""

    __tablename__ = "deliveries"

    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"), index=True)
    payload: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="pending")
    due: Mapped[float | None] = mapped_column(index=True)  # of the next attempt
    attempts: Mapped[list[Any]] = mapped_column(JSON, default=list)
