"""Runs the revisions on the application's own async engine."""

import asyncio

from alembic import context
from tables import Base, engine

from pysqlq.contrib.alembic import include_name


def run_revisions(connection) -> None:
    # Without include_name, autogenerate would drop the queue's tables.
    context.configure(connection=connection, target_metadata=Base.metadata, include_name=include_name)
    with context.begin_transaction():
        context.run_migrations()


async def main() -> None:
    async with engine.connect() as connection:
        await connection.run_sync(run_revisions)
    await engine.dispose()


asyncio.run(main())
