"""Add association scans, and the record of what they found."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "scans",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("genotypes_id", sa.String(), sa.ForeignKey("datasets.id"), nullable=False, index=True),
        sa.Column("phenotypes_id", sa.String(), sa.ForeignKey("datasets.id"), nullable=False, index=True),
        sa.Column("job_id", sa.String(), nullable=False, index=True),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("archive", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "scan_findings",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("trait", sa.String(), nullable=False),
        sa.Column("values_sha256", sa.String(), nullable=False),
        sa.Column("plant_digests", sa.LargeBinary(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
    )
