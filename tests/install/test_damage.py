"""Installs that a restore, or someone's hand, has damaged: `check` names the damage, and `migrate` mends it."""

import re
from contextlib import closing

import pytest

from pysqlq import Client, SchemaError
from pysqlq.client import parts_of
from pysqlq.client.managing.installing import check_install
from pysqlq.db.install import sources
from tests.install.helpers import catalog, dump, jobs_in_every_state, run_a_job_of_each_sort, shell, snapshot
from tests.support.database import Database


def check(db):
    with closing(Client(db.url)) as client:
        check_install(parts_of(client).connections)


def assert_found_and_mended(db, message):
    with pytest.raises(SchemaError, match=f"{message}.*run: pysqlq migrate"):
        check(db)
    assert Client(db.url).migrate()
    check(db)
    assert Client(db.url).migrate() == 0


SCHEMA_DAMAGE = {
    "postgres": [
        ("DROP FUNCTION sqlq_claim_ready", "function sqlq_claim_ready is missing"),
        ("DROP FUNCTION sqlq_add_job(text, text, text)", "function sqlq_add_job is missing"),
        (
            "CREATE OR REPLACE FUNCTION sqlq_wake() RETURNS void LANGUAGE sql AS 'SELECT 17'",
            "sqlq_wake has been changed",
        ),
        ("DROP FUNCTION sqlq_wake; CREATE FUNCTION sqlq_wake() RETURNS int LANGUAGE sql AS 'SELECT 17'", "changed"),
        ("CREATE FUNCTION sqlq_wake(a int DEFAULT 1) RETURNS int LANGUAGE sql AS 'SELECT 17'", "overload"),
        ("DROP INDEX sqlq_jobs_to_claim", "index sqlq_jobs_to_claim is missing"),
        ("ALTER TABLE sqlq_unique_keys DROP CONSTRAINT sqlq_unique_keys_pkey", "primary key of sqlq_unique_keys"),
        ("DROP SEQUENCE sqlq_sleeping", "sequence sqlq_sleeping is missing"),
        ("DELETE FROM sqlq_gate_locks WHERE id > 9", "sqlq_gate_locks is missing"),
    ],
    "mysql": [
        ("DROP PROCEDURE sqlq_claim_ready", "procedure sqlq_claim_ready is missing"),
        ("DROP PROCEDURE sqlq_begin", "procedure sqlq_begin is missing"),
        ("DROP PROCEDURE sqlq_enqueue; CREATE PROCEDURE sqlq_enqueue() SELECT 17", "sqlq_enqueue has been changed"),
        ("DROP INDEX to_serve ON sqlq_job_rows", "index sqlq_job_rows.to_serve is missing"),
        ("ALTER TABLE sqlq_unique_keys DROP PRIMARY KEY", "primary key of sqlq_unique_keys"),
        ("DELETE FROM sqlq_gate_locks WHERE id > 9", "sqlq_gate_locks is missing"),
    ],
    "sqlite": [
        ("DROP VIEW sqlq_claim_ready", "view sqlq_claim_ready is missing"),
        ("DROP TRIGGER sqlq_enqueue_call", "trigger sqlq_enqueue_call is missing"),
        ("DROP VIEW sqlq_clock;\nCREATE VIEW sqlq_clock AS SELECT 17 AS now", "sqlq_clock has been changed"),
        ("DROP INDEX sqlq_unique_keys", "index sqlq_unique_keys is missing"),
        ("DELETE FROM sqlq_scratch", "sqlq_scratch is missing"),
    ],
}
ANY_SCHEMA_DAMAGE = [
    ("DROP VIEW sqlq_jobs", "view sqlq_jobs is missing"),
    ("DROP TABLE sqlq_schedules", "table sqlq_schedules is missing"),
    ("DELETE FROM sqlq_settings", "sqlq_settings is missing"),
    ("DELETE FROM sqlq_ledger", "sqlq_ledger has lost its rows"),
    ("DROP TABLE sqlq_ledger", "sqlq_ledger has lost its rows"),
]


def test_a_damaged_schema_is_found_and_mended(installed, fresh_catalog):
    db = installed
    before = jobs_in_every_state(db)
    dropped_column = ("ALTER TABLE sqlq_schedules DROP COLUMN last_job_id", "sqlq_schedules.last_job_id is missing")
    # SQLite refuses to drop a column that a trigger uses.
    for damage, message in SCHEMA_DAMAGE[db.dialect] + ANY_SCHEMA_DAMAGE + [dropped_column] * (db.dialect != "sqlite"):
        db.link.run_script(damage + ";" * (db.dialect == "sqlite"))
        assert_found_and_mended(db, message)
        assert catalog(db) == fresh_catalog, damage
    assert snapshot(db) == before
    db.reconnect()
    run_a_job_of_each_sort(db)


@pytest.mark.only("postgres", "mysql")
def test_looking_for_damage_may_outlast_the_timeout_of_a_call(installed):
    """The view that sleeps stands for tables with many millions of jobs. SQLite's calls have no deadline."""
    sleep = {"postgres": "pg_sleep(0.5) IS NULL", "mysql": "SLEEP(0.5)"}[installed.dialect]
    installed.query("DROP VIEW sqlq_broken_ties")
    installed.query(f"CREATE VIEW sqlq_broken_ties AS SELECT 1 AS id FROM sqlq_settings WHERE {sleep}")
    assert Client(installed.url, database_timeout=0.1).migrate() == 0
    installed.query("DROP VIEW sqlq_broken_ties")  # A missing view can be mended for the next test.


def test_the_commands_name_the_damage(installed, site_on):
    site = site_on(installed.url)
    installed.query("DROP VIEW sqlq_jobs")
    for command in ("check", "supervise"):
        assert "damaged: the view sqlq_jobs is missing; run: pysqlq migrate" in site.error(command)
    assert site.run("migrate").stderr == "Mending: the view sqlq_jobs is missing.\n"
    site.run("check")


def test_an_older_release_names_the_one_that_can_mend(installed, site_on, next_release):
    site = site_on(installed.url)
    next_release.edit("pause", "the queue name", "any queue name")
    site.run("migrate", **next_release.environment)
    installed.query("DROP VIEW sqlq_jobs")
    for command in ("check", "migrate"):
        assert "sqlq_jobs is missing; run pysqlq migrate with release 99.0" in site.error(command)


@pytest.mark.only("postgres", "mariadb", "sqlite")
def test_a_dump_restores_to_a_working_queue(installed, another_db):
    before, restored = jobs_in_every_state(installed), another_db()
    shell(restored, dump(installed).replace(installed.name, restored.name))  # The owner has the database's name.
    check(restored)
    assert snapshot(restored) == before
    assert restored.enqueue(unique_key="u") == before[4].id
    new = restored.enqueue()
    restored.store.deregister(1)
    assert restored.worker().claim() == [before[2].id, before[6].id, new]


@pytest.mark.only("mariadb")
def test_a_dump_without_routines_is_mended(installed, another_db):
    before, restored = jobs_in_every_state(installed), another_db()
    shell(restored, dump(installed, routines=False).replace(installed.name, restored.name))
    assert_found_and_mended(restored, r"is missing; and \d+ more")
    assert snapshot(restored) == before
    restored.store.deregister(1)
    run_a_job_of_each_sort(restored)


@pytest.mark.only("mysql")
@pytest.mark.parametrize("old_owner", ["is gone", "has no rights"])
def test_an_install_whose_owner_is_not_here_is_mended(installed, old_owner):
    """This is what a dump leaves when it is restored for another user."""
    db, owner = installed, f"{installed.name}_old"
    db.server.create_user(owner)
    db.server.admin(f"GRANT ALL ON {db.name}.* TO {owner}")
    # The old owner makes all that runs with its rights, and two procedures that stand for all the rest.
    for routine in sources.routines(db.dialect):
        sort, name = routine.object
        if sort == "view" or "SQL SECURITY DEFINER" in routine.script or name in ("sqlq_insert_jobs", "sqlq_work"):
            db.query(f"DROP {sort} {name}")
    with closing(Database(db.kind, db.server.url(db.name, owner))) as as_owner:
        as_owner.migrate()
    check(db)
    assert Client(db.url).migrate() == 0
    db.server.admin(f"DROP USER {owner}" if old_owner == "is gone" else f"REVOKE ALL ON {db.name}.* FROM {owner}")
    assert_found_and_mended(db, "sqlq_add_job can't be used")
    db.server.admin(f"DROP USER IF EXISTS {owner}")
    check(db)
    run_a_job_of_each_sort(db)


@pytest.mark.only("postgres")
def test_a_renamed_schema_is_mended(blank_db):
    blank_db.query("CREATE SCHEMA before")
    Client(f"{blank_db.url}?options=-csearch_path%3Dbefore").migrate()
    blank_db.query("ALTER SCHEMA before RENAME TO after")
    with closing(Database(blank_db.kind, f"{blank_db.url}?options=-csearch_path%3Dafter")) as db:
        assert_found_and_mended(db, "a schema of another name")
        run_a_job_of_each_sort(db)


@pytest.mark.only("postgres")
@pytest.mark.parametrize("first", ["migrate", "enqueue"])
def test_a_sequence_that_has_fallen_behind_gives_no_id_twice(installed, first):
    db = installed
    before = jobs_in_every_state(db)
    db.query("SELECT setval('sqlq_job_rows_id_seq', 1, false), setval('sqlq_slots_id_seq', 1, false)")
    if first == "migrate":
        assert_found_and_mended(db, "an id sequence has fallen behind")
    assert min(db.enqueue_many(3)) > before[-1].id
    assert snapshot(db) == before


@pytest.mark.only("postgres")
def test_a_sequence_that_was_restarted_further_on_is_no_damage(installed):
    installed.enqueue()
    installed.query("ALTER SEQUENCE sqlq_job_rows_id_seq RESTART WITH 1000")
    check(installed)
    assert installed.enqueue() == 1000


@pytest.mark.only("postgres")
def test_no_second_queue_is_installed_in_front_of_the_first(installed):
    installed.query("CREATE SCHEMA AUTHORIZATION CURRENT_USER")
    with pytest.raises(SchemaError, match="the queue is in the schema public, but the search_path starts with"):
        installed.migrate()


@pytest.mark.only("postgres")
def test_a_job_that_reused_an_id_keeps_it_and_the_history_is_kept_too(installed):
    db, worker = installed, installed.worker()
    job_id = db.enqueue("earlier")
    worker.record(*worker.claim())
    db.query(f"UPDATE sqlq_job_rows SET id = {job_id} WHERE id = {db.enqueue('later')}")
    assert_found_and_mended(db, "the id of an earlier job")
    worker.record(*worker.claim())
    assert db.query("SELECT task, state FROM sqlq_jobs ORDER BY id") == [("later", "finished"), ("earlier", "finished")]


def test_what_deleted_jobs_leave_behind_is_mended(db):
    worker = db.worker()
    holder, waiter = db.enqueue_many(2, concurrency_key="k")
    worker.claim()
    owner = db.enqueue(unique_key="u", wait=60)
    db.query(f"DELETE FROM sqlq_job_rows WHERE id IN ({holder}, {owner})")
    keys = "" if db.dialect == "sqlite" else re.escape("unique keys belong to jobs that are gone (1); ")
    assert_found_and_mended(db, f"{keys}slots are held by jobs that are gone")
    assert worker.claim() == [waiter]


@pytest.mark.parametrize("surplus", ["failed = 2", "cancelled = 1", "failed = 1, cancelled = 1", "failed = 0"])
def test_a_batch_that_is_stuck_on_its_counts_is_found_and_ended(db, surplus):
    batch = db.batch()
    members = db.enqueue_many(2, batch=batch)
    callback, worker = db.enqueue(after=batch), db.worker()
    db.follow_up()
    db.query(f"UPDATE sqlq_batch_counts SET total = total + 1 WHERE id = {batch}")  # This keeps it from ending.
    assert worker.drain() == members
    db.query(f"UPDATE sqlq_batch_counts SET total = 2, {surplus} WHERE id = {batch}")
    assert_found_and_mended(db, "batches have wrong counts, or should have ended")
    assert worker.drain() == [callback]
    assert db.progress(batch) == ("finished", 2, 0, 2, 0, 0)


def test_jobs_of_a_deleted_process_go_back_to_their_queue(db):
    job_id = db.enqueue()
    db.worker().claim()
    db.query("DELETE FROM sqlq_processes")
    assert_found_and_mended(db, "claimed by processes that are gone")
    assert db.worker().claim() == [job_id]
