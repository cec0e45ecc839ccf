import gc
import os
import zlib
from collections import Counter, defaultdict
from contextlib import ExitStack, closing

import pytest

from pysqlq import Client
from tests.support import commands
from tests.support.database import Database, private_queue
from tests.support.databases import Databases, missing
from tests.support.servers import NotInstalled, OwnServer
from tests.support.site import Site

pytest_plugins = ["pytester"]

TESTS_OF_THE_SQL = ("tests/sql/", "tests/model/", "tests/install/")


def pytest_addoption(parser):
    parser.addoption("--databases", default="sqlite,postgres,mariadb", help="any of sqlite, postgres, mariadb, mysql")
    parser.addoption("--spread", action="store_true", help="run each test of the driver on only one of the databases")
    parser.addoption("--model-examples", type=int, default=28, help="random programs in tests/model, on each database")
    parser.addoption("--model-seed", type=int, default=0, help="the seed of the first of those programs")
    parser.addoption("--model-seconds", type=float, help="run programs for this long in each mode, on each database")
    parser.addoption("--backlog", type=int, default=30_000, help="finished, future and paused jobs in the test of cost")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(*dialects): the situation exists on these dialects alone")
    config.addinivalue_line("markers", "any_database: the database plays no part, so each case runs on only one")
    config.addinivalue_line("markers", "no_dispatcher: no job has to become due, so the site is spared that process")
    config.addinivalue_line(
        "markers",
        "slow: `make test` leaves it to CI. It is only for a test that waits for real timeouts or ticks, that "
        "crashes or floods real workers, or that needs more than this release and the shared databases",
    )


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind", kinds_for(metafunc.definition))


def kinds_for(test):
    only = test.get_closest_marker("only")
    kinds = test.config.getoption("databases").split(",")
    return [kind for kind in kinds if not only or {kind, kind.replace("mariadb", "mysql")} & set(only.args)]


def kind_of(item):
    return item.callspec.params.get("kind") if hasattr(item, "callspec") else None


def runs_on_one_database(item):
    is_spread = item.config.getoption("spread") and not item.nodeid.startswith(TESTS_OF_THE_SQL)
    return is_spread or item.get_closest_marker("any_database")


def shortcuts_for(item):
    kinds = kinds_for(item) if kind_of(item) and not runs_on_one_database(item) else []
    if len(kinds) < 2 or "sqlite" not in kinds:
        return ()
    return commands.ON_SQLITE if kind_of(item) == "sqlite" else commands.IN_A_REPEAT


def pytest_collection_finish():
    gc.freeze()  # The thousands of collected tests stay to the end, and each full collection would walk them all.


def pytest_runtest_setup(item):
    commands.shortcuts = shortcuts_for(item)
    for name in [name for name in os.environ if name.startswith("PYSQLQ_") and not name.startswith("PYSQLQ_TEST_")]:
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except NotInstalled as error:
        missing(error)


@pytest.fixture(scope="session", autouse=True)
def own_folder_for_inner_pytests(tmp_path_factory):
    """As it ends, a pytest that a test has started would otherwise delete the gigabytes that earlier runs have left."""
    os.environ["PYTEST_DEBUG_TEMPROOT"] = str(tmp_path_factory.mktemp("inner"))


@pytest.fixture(scope="session")
def databases():
    found = Databases()
    yield found
    found.remove()


@pytest.fixture
def no_authorities(kind):
    """PyMySQL reads all of the system's certificates for each connection, though none signed a server of our own."""
    with pytest.MonkeyPatch.context() as patch:
        if kind in ("mariadb", "mysql") and f"PYSQLQ_TEST_{kind.upper()}_URL" not in os.environ:
            patch.setenv("SSL_CERT_FILE", os.devnull)
        yield


@pytest.fixture
def blank_db(kind, databases):
    """A new database with no schema."""
    database = Database(kind, databases.create(kind), databases.server(kind))
    yield database
    database.close()


@pytest.fixture
def db(kind, databases, request, no_authorities):
    """An empty queue. A test for SQLite alone may be about the file itself, so it gets one of its own."""
    only = request.node.get_closest_marker("only")
    with databases.empty_queue(kind, in_own_file=bool(only) and only.args == ("sqlite",)) as database:
        yield database


@pytest.fixture
def only_real_deadlocks(db):
    """MariaDB's detector can take SKIP LOCKED for a wait. Without it, only a real deadlock fails, by a timeout."""
    is_misled = db.kind == "mariadb" and isinstance(db.server, OwnServer)
    if is_misled:
        db.server.admin("SET GLOBAL innodb_deadlock_detect = OFF")
    yield
    if is_misled:
        db.server.admin("SET GLOBAL innodb_deadlock_detect = ON")


@pytest.fixture
def client(db):
    made = Client(db.url)
    yield made
    made.close()


@pytest.fixture
def has_dispatcher(request):
    return not request.node.get_closest_marker("no_dispatcher")


@pytest.fixture
def site(db, tmp_path, has_dispatcher):
    made = Site(tmp_path, db.url, has_dispatcher=has_dispatcher)
    yield made
    made.close()


@pytest.fixture
def local_site(tmp_path, has_dispatcher):
    """On SQLite alone, for behaviour in which the database plays no part."""
    made = Site(tmp_path, f"sqlite:///{tmp_path}/jobs.db", has_dispatcher=has_dispatcher)
    yield made
    made.close()


@pytest.fixture
def private_db(kind, tmp_path):
    """Makes a queue on a server that the test may crash or configure."""
    with ExitStack() as cleanup:
        yield lambda *options, **details: cleanup.enter_context(private_queue(kind, tmp_path, *options, **details))


@pytest.fixture
def site_on(tmp_path):
    with ExitStack() as cleanup:
        yield lambda url: cleanup.enter_context(closing(Site(tmp_path, url)))


def pytest_collection_modifyitems(items):
    """A test that applies to none of the chosen databases is left out, so that every skip means something."""
    items[:] = [item for item in items if "NOTSET" not in item.name]
    surplus = all_but_one_database(filter(runs_on_one_database, items))
    items[:] = [item for item in items if item not in surplus]


def all_but_one_database(items):
    """A test's cases take the databases in turn, and its name decides where they begin."""
    cases, seen = defaultdict(list), Counter()
    for item in items:
        if kind := kind_of(item):
            test = item.nodeid.partition("[")[0]
            seen[test, kind] += 1
            cases[test, seen[test, kind]].append(item)
    chosen = {same[(zlib.crc32(test.encode()) + number) % len(same)] for (test, number), same in cases.items()}
    return {item for same in cases.values() for item in same} - chosen
