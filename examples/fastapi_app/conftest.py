"""The tests use the database in TEST_DATABASE_URL, which they empty, or else a SQLite file of their own."""

import os
from pathlib import Path

import alembic.command
import alembic.config
import pytest

os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "sqlite+aiosqlite:///test.db")


@pytest.fixture(scope="session", autouse=True)
def schema():
    alembic.command.upgrade(alembic.config.Config(Path(__file__).with_name("alembic.ini")), "head")


@pytest.fixture
def anyio_backend():
    return "asyncio"
