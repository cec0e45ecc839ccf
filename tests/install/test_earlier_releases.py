"""Upgrades from the real 0.1.0 and 0.2.0. check_under_load.py does so beside the running processes of 0.2.0."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq import Client
from pysqlq.db.install import applying, ledger
from pysqlq.db.install.migrate import check_schema
from pysqlq.db.install.plan import next_plan
from pysqlq.db.install.survey import Survey
from tests.install.helpers import catalog, run_a_job_of_each_sort, shell
from tests.install.stored import (
    assert_same_counts,
    run_on,
    run_to_the_end,
    store_everything,
    stored_columns,
    stored_values,
)
from tests.support.database import wait_until
from tests.support.pgbouncer import behind_pgbouncer
from tests.support.supabase import OPEN_TO, as_on_supabase


@pytest.fixture
def site(blank_db, site_on):
    return site_on(blank_db.url)


def upgrade_whole(db, site, stored, version, how, fresh_catalog):
    columns = stored_columns(db)
    before = stored_values(db, columns)
    assert [table for table, rows in before.items() if not rows] == []
    assert "older than this pysqlq; run: pysqlq migrate" in site.error("check" if how == "script" else "supervise")

    if how == "migrate":
        db.migrate()
    else:
        script = site.run("migrate", "--print", "--from", version).stdout
        # On the servers a script may stop halfway, so it must be safe to run again.
        for _ in range(1 if db.dialect == "sqlite" else 2):
            shell(db, script)
    assert stored_values(db, columns) == before
    assert_same_counts(db, stored)
    assert catalog(db) == fresh_catalog
    assert Client(db.url).migrate() == 0


def run_commands(site, stored, release, *more):
    """The tests call this only after `migrate`, having seen that the script leaves the same database."""
    site.run("check", **release)
    assert "was already up to date" in site.run("migrate", **release).stdout
    for command in ("status", "jobs list", f"jobs show {stored.waiting['limit']}", "recurring list", *more):
        site.run(*command.split(), **release)


@pytest.mark.parametrize("how", ["migrate", "script"])
def test_what_0_1_0_stored_opens_whole_and_its_driver_is_kept_out(blank_db, site, first_release, fresh_catalog, how):
    site.run("migrate", **first_release)
    stored = store_everything(blank_db, first_release)
    upgrade_whole(blank_db, site, stored, 1, how, fresh_catalog)
    if how == "migrate":
        for command in ("supervise", "migrate"):
            assert site.error(command, **first_release).endswith("this pysqlq knows only 1; upgrade pysqlq")
        run_commands(site, stored, {})
    run_to_the_end(blank_db, stored)


@pytest.mark.parametrize("how", ["migrate", "script"])
def test_what_0_2_0_stored_opens_whole_and_its_driver_goes_on(blank_db, site, last_release, fresh_catalog, how):
    site.run("migrate", **last_release)
    stored = store_everything(blank_db, last_release)
    listed = run_on(blank_db, last_release, "listing.py")
    upgrade_whole(blank_db, site, stored, 2, how, fresh_catalog)
    assert run_on(blank_db, last_release, "listing.py") == listed
    if how == "migrate":
        run_commands(site, stored, last_release, "stats")
        assert catalog(blank_db) == fresh_catalog
    run_to_the_end(blank_db, stored)


def test_a_worker_of_0_2_0_is_bound_by_overrides(blank_db, site, last_release):
    db = blank_db
    db.migrate()
    site.supervise("--single-process", **last_release).ready()
    db.store.set_override("limit", "mark", None, 0)
    db.store.set_override("throttle", "default", None, 1)
    wait_until(lambda: db.query("SELECT count(*) FROM sqlq_capacities") == [(2,)])
    stopped, naps = db.enqueue("mark"), db.enqueue_many(5, "nap")
    db.wait_for(naps[-1], "finished")
    assert (db.state(stopped), site.most_at_once()) == ("blocked", 1)
    db.store.set_override("limit", "mark", None, None)
    db.wait_for(stopped, "finished")


def test_a_worker_of_0_2_0_leaves_workflows_to_newer_ones(blank_db, site, last_release):
    db = blank_db
    db.migrate()
    entries = [
        {"kind": "step", "value": "1"},
        {"kind": "step", "value": "[]", "state": "failed"},
        {"kind": "step", "value": "1", "state": "done"},
        {"kind": "join", "value": "[]"},
        {"kind": "receive_any", "value": '["go"]'},
    ]
    *workflows, plain = db.enqueue_many(len(entries), "nothing")
    worker = db.worker(workflows=True)
    for job_id, entry in zip(worker.claim()[::-1], entries, strict=True):
        worker.save(job_id, name="first", **entry)
    db.store.deregister(worker.id)
    site.supervise("--single-process", **last_release)
    db.wait_for(plain, "finished")
    db.wait_for(db.enqueue("nothing"), "finished")
    assert {db.state(job_id) for job_id in workflows} == {"ready"}
    site.work_off()
    assert db.counts() == {"finished": len(entries) + 1}


def test_a_worker_of_0_2_0_is_drained_and_only_polls(blank_db, site, last_release):
    db = blank_db
    db.migrate()
    site.configure(silence_polling=False, workers=[{"polling_interval": 0.02}], dispatchers=[])
    supervisor = site.supervise("--single-process", **last_release).wait_for_log("nothing to do")
    db.store.drain(next(each.id for each in db.store.list_processes() if each.kind == "supervisor"))
    job_id, calls = db.enqueue("nothing"), db.query("SELECT max(seq) FROM sqlq_processes")
    supervisor.wait_for_log("nothing to do", supervisor.log.count("nothing to do") + 3)
    assert (db.state(job_id), db.query("SELECT max(seq) FROM sqlq_processes")) == ("ready", calls)


def test_debounced_jobs_that_0_2_0_left_side_by_side_are_merged(blank_db, site, last_release):
    db = blank_db
    site.run("migrate", **last_release)
    worker, older = db.worker(), db.enqueue(args=[1], debounce_key="k")
    worker.record(*worker.claim(), "failed")
    db.store.retry([older])
    worker.record(*worker.claim(), "errored", wait=600)
    newer = db.enqueue(args=[2], debounce_key="k")
    db.follow_up()
    db.migrate()

    assert worker.drain() == [older]
    assert (db.job(newer).id, db.job(older).args) == (older, [2])


@pytest.mark.slow
@pytest.mark.only("postgres", "mysql")
def test_the_queue_works_after_every_change_of_an_upgrade(blank_db, site, last_release, monkeypatch):
    """So a migration may give up, or be killed, at any point. On SQLite it is all one transaction."""
    totals = []

    def finish_a_job_and_leave():
        worker = blank_db.worker(queues=["counted"])
        blank_db.enqueue(queue="counted")
        worker.record(*worker.claim())
        totals.append(blank_db.store.list_samples(0)[-1].finished)
        blank_db.store.deregister(worker.id)
        totals.append(blank_db.store.list_samples(0)[-1].finished)

    def apply_plans(make_plan, apply, *rest):
        def apply_and_try(change):
            apply(change)
            # A new routine does nothing until one of the old ones has been replaced and calls it.
            if not change.purpose.startswith("load the procedure") or change.purpose.split()[-1] in old_routines:
                run_a_job_of_each_sort(blank_db)
                finish_a_job_and_leave()

        applying.apply_plans(make_plan, apply_and_try, *rest)

    site.run("migrate", **last_release)
    old_routines = ledger.read(blank_db.link).checksums
    monkeypatch.setattr("pysqlq.db.install.migrate.apply_plans", apply_plans)
    assert blank_db.migrate() >= 3
    check_schema(blank_db.link)
    assert totals == sorted(totals) and totals[0] < totals[-1]


@pytest.mark.only("postgres")
def test_an_upgrade_that_stops_between_indexes_ends_whole_however_it_goes_on(
    blank_db, site, last_release, fresh_catalog
):
    site.run("migrate", **last_release)
    changes = list(next_plan(Survey(blank_db.link)).changes)
    next_build = next(change for change in changes if "sqlq_slots_to_count_v3" in change.script)
    for change in changes[: changes.index(next_build)]:
        blank_db.link.run_script(change.script)
    blank_db.migrate()
    assert catalog(blank_db) == fresh_catalog

    blank_db.link.run_script(next_build.script)  # Behind a pooler, the first migration may have been only slow.
    assert catalog(blank_db) != fresh_catalog
    blank_db.migrate()
    assert catalog(blank_db) == fresh_catalog


@pytest.mark.only("postgres")
@pytest.mark.parametrize("pool_size", [1, 3])
def test_upgrades_overlap_behind_pgbouncer(blank_db, site, first_release, fresh_catalog, pool_size):
    site.run("migrate", **first_release)
    with behind_pgbouncer(blank_db, pool_size) as url, ThreadPoolExecutor() as threads:
        assert any(list(threads.map(lambda _: Client(url).migrate(), range(2))))
        assert (
            blank_db.query(
                "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database "
                "WHERE locktype = 'advisory' AND datname = current_database()"
            )
            == []
        )
    assert catalog(blank_db) == fresh_catalog


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--print", "--from", 0], "from 1 to 3"), (["--print", "--from", 4], "from 1 to 3"), (["--from", 1], "--print")],
)
def test_a_wrong_from_is_refused(local_site, flags, message):
    assert message in local_site.error("migrate", *flags)


@pytest.mark.only("postgres")
def test_an_upgrade_closes_the_queue_to_a_hosts_public_roles(blank_db, site, last_release):
    as_on_supabase(blank_db)
    site.run("migrate", **last_release)
    assert len(blank_db.query(OPEN_TO)) > 50
    blank_db.migrate()
    assert blank_db.query(OPEN_TO) == []
