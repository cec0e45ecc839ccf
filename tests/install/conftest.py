import re
from contextlib import ExitStack, closing

import pytest

from tests.install.installs import Installs
from tests.support.database import Database
from tests.support.manual import MANUAL, PROJECT
from tests.support.releases import FIRST_RELEASE, LAST_RELEASE, MadeUpRelease, unpack_release


@pytest.fixture(scope="session")
def installs(databases):
    return Installs(databases)


@pytest.fixture
def installed(kind, installs):
    """A queue in a database that no other test is using, whose schema the test may change."""
    with installs.lend(kind) as db:
        yield db


@pytest.fixture
def fresh_catalog(kind, installs):
    return installs.fresh_catalog(kind)


@pytest.fixture
def another_db(kind, databases):
    with ExitStack() as cleanup:
        yield lambda: cleanup.enter_context(closing(Database(kind, databases.create(kind), databases.server(kind))))


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """The environment in which commands run release 0.1.0."""
    return unpack_release(FIRST_RELEASE, tmp_path_factory.mktemp("first-release"))


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    """The environment in which commands run release 0.2.0."""
    return unpack_release(LAST_RELEASE, tmp_path_factory.mktemp("last-release"))


@pytest.fixture
def next_release(kind, tmp_path):
    return MadeUpRelease(tmp_path / "next", kind.replace("mariadb", "mysql"))


@pytest.fixture
def user(kind, request):
    """Makes a user with the grants that docs/security.md gives a role, and returns its URL."""
    db, made = request.getfixturevalue("installed" if "installed" in request.fixturenames else "blank_db"), []

    def make(role):
        if db.dialect == "sqlite":
            return db.url
        name = f"{db.name}_{role}"
        db.server.create_user(name)
        made.append(name)
        heading = f"-- {'PostgreSQL' if db.dialect == 'postgres' else 'MySQL'}: {role}\n"
        # A role that an earlier release's page lacks comes from today's.
        documented = "".join((folder / "docs/security.md").read_text() for folder in (MANUAL, PROJECT))
        grants = re.split("\n\n|```", documented.split(heading)[1])[0] if role != "nobody" else "SELECT 1"
        names = {role: name, "app_db": db.name, "app_owner": db.name}
        db.server.admin(re.sub(r"\w+", lambda word: names.get(word[0], word[0]), grants), database=db.name)
        return db.server.url(db.name, name)

    yield make
    for name in made:
        db.server.admin(*[f"DROP OWNED BY {name}"] * (db.dialect == "postgres"), f"DROP USER {name}", database=db.name)
