"""Call the job that judges a model a judgement: an evaluation is one scoring of a plot."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("UPDATE jobs SET kind = 'judgement' WHERE kind = 'evaluation'")
