"""Upgrades from the real 0.1.0. check_under_load.py does so beside its running processes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq import Client
from pysqlq.db.install import applying
from pysqlq.db.install.migrate import check_schema
from tests.install.helpers import catalog, run_a_job_of_each_sort, shell
from tests.install.stored import store_everything, stored_values
from tests.support.pgbouncer import behind_pgbouncer


@pytest.fixture
def site(blank_db, site_on, first_release):
    made = site_on(blank_db.url)
    made.run("migrate", **first_release)
    return made


@pytest.mark.parametrize("how", ["migrate", "script"])
def test_an_upgrade_keeps_every_value_and_equals_a_fresh_install(blank_db, site, first_release, another_db, how):
    db = blank_db
    waiting = store_everything(db)
    before = stored_values(db)
    assert "run: pysqlq migrate" in site.error("check")
    if how == "migrate":
        db.migrate()
    else:
        shell(db, site.run("migrate", "--print", "--from", 1).stdout)
    assert stored_values(db, like=before) == before
    (fresh := another_db()).migrate()
    assert catalog(db) == catalog(fresh)
    assert dict(db.query("SELECT wait_kind, id FROM sqlq_jobs WHERE wait_kind IS NOT NULL")) == waiting
    assert [gate.name for gate in db.store.list_gates() if gate.waiters] == ["limit:k", "rate:r"]
    for release in ({}, first_release):
        site.run("check", **release)
        assert "was already up to date" in site.run("migrate", **release).stdout
        for command in (["status"], ["jobs", "list"], ["jobs", "show", waiting["limit"]], ["recurring", "list"]):
            site.run(*command, **release)


@pytest.mark.slow
@pytest.mark.only("postgres", "mysql")
def test_the_queue_works_after_every_change_of_an_upgrade(blank_db, site, monkeypatch):
    """So a migration may give up, or be killed, at any point. On SQLite it is all one transaction."""

    def apply_plans(make_plan, apply, *rest):
        def apply_and_try(change):
            apply(change)
            run_a_job_of_each_sort(blank_db)

        applying.apply_plans(make_plan, apply_and_try, *rest)

    monkeypatch.setattr("pysqlq.db.install.migrate.apply_plans", apply_plans)
    assert blank_db.migrate() >= 5
    check_schema(blank_db.link)


@pytest.mark.only("postgres")
@pytest.mark.parametrize("pool_size", [1, 3])
def test_upgrades_overlap_behind_pgbouncer(blank_db, site, another_db, pool_size):
    with behind_pgbouncer(blank_db, pool_size) as url, ThreadPoolExecutor() as threads:
        assert any(list(threads.map(lambda _: Client(url).migrate(), range(2))))
        assert (
            blank_db.query(
                "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database "
                "WHERE locktype = 'advisory' AND datname = current_database()"
            )
            == []
        )
    (fresh := another_db()).migrate()
    assert catalog(blank_db) == catalog(fresh)


@pytest.mark.only("postgres", "mysql")
def test_the_printed_upgrade_can_be_run_again(blank_db, site):
    script = site.run("migrate", "--print", "--from", 1).stdout
    for _ in range(2):
        shell(blank_db, script)
    assert Client(blank_db.url).migrate() == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--print", "--from", 0], "from 1 to 3"), (["--print", "--from", 4], "from 1 to 3"), (["--from", 1], "--print")],
)
def test_a_wrong_from_is_refused(local_site, flags, message):
    assert message in local_site.error("migrate", *flags)
