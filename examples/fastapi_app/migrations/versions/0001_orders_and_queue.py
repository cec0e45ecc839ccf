"""Create the orders, and install the queue."""

import sqlalchemy as sa
from alembic import op

from pysqlq.contrib.alembic import install

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "orders",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("item", sa.String(200), nullable=False),
        sa.Column("is_shipped", sa.Boolean, nullable=False),
    )
    install()


def downgrade() -> None:
    op.drop_table("orders")  # The queue stays, with its jobs.
