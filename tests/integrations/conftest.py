import shutil

import pytest

from tests.support.django_project import database_entry
from tests.support.manual import MANUAL

EXAMPLES = MANUAL / "examples"
SYNC_DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql", "sqlite": "sqlite"}
ASYNC_DRIVERS = {"postgres": "postgresql+asyncpg", "mysql": "mysql+aiomysql", "sqlite": "sqlite+aiosqlite"}


def with_driver(db, drivers):
    return f"{drivers[db.dialect]}://{db.url.partition('://')[2]}"


@pytest.fixture
def example(blank_db, site_on):
    """A copy of an example's folder, with nothing of the test suite's own in it."""

    def copy(name):
        site = site_on(blank_db.url)
        for own in ("app.py", "pysqlq.toml"):
            (site.folder / own).unlink()
        del site.environment["PYSQLQ_DATABASE_URL"]
        shutil.copytree(
            EXAMPLES / name, site.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules", "*.db*")
        )
        return site

    return copy


@pytest.fixture
def project(blank_db, example):
    """The Django example, on this test's database."""
    site, databases = example("django_shop"), {"default": database_entry(blank_db.url)}
    with (site.folder / "settings.py").open("a") as settings:
        settings.write(f"import pymysql\npymysql.install_as_MySQLdb()\nDATABASES = {databases!r}\n")
    return site
