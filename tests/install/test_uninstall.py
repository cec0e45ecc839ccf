"""pysqlq uninstall leaves nothing of the queue, and all that is not the queue's."""

from contextlib import closing

import pytest

from pysqlq.db.install.removing import Removal, remove_queue
from pysqlq.errors import PysqlqError
from tests.install.helpers import catalog, everything, open_producer, run_a_job_of_each_sort, shell
from tests.support.database import Database
from tests.support.manual import PROJECT

# sqlq_report was a routine of the first release.
OWN_ROUTINES = {
    "postgres": "CREATE FUNCTION sqlq_report() RETURNS integer LANGUAGE sql AS 'SELECT 1';",
    "mysql": "CREATE PROCEDURE sqlq_report() SELECT 1;",
    "sqlite": "CREATE VIEW sqlq_report AS SELECT 1;",
}
OVERLOAD = "CREATE FUNCTION sqlq_add_job(integer) RETURNS integer LANGUAGE sql AS 'SELECT 12345'"


def uninstall(db, *, force=False):
    return remove_queue(db.connect(), force=force)


def test_it_removes_the_queue_and_nothing_else_and_migrate_works_afterwards(blank_db, site_on):
    db, site = blank_db, site_on(blank_db.url)
    db.link.run_script(f"CREATE TABLE sqlq_mine (id integer);\n{OWN_ROUTINES[db.dialect]}")
    db.query("CREATE VIEW sqlq_my_view AS SELECT id FROM sqlq_mine")
    before = everything(db)
    db.migrate()
    installed = catalog(db)
    db.enqueue()

    printed = site.run("uninstall", "--print")
    assert "1 job has not ended" in printed.stderr and "sqlq_job_rows" in printed.stdout
    assert "on this same database, and add --force" in site.error("uninstall")
    assert catalog(db) == installed
    assert site.run("uninstall", "--force").stdout.startswith("Removed the queue from the ")
    assert everything(db) == before
    assert site.run("uninstall").stdout.endswith("has no queue.\n")
    assert everything(db) == before

    db.migrate()
    run_a_job_of_each_sort(db)
    shell(db, printed.stdout)
    assert everything(db) == before


def test_it_refuses_a_live_process_an_open_producer_and_what_depends_on_the_queue(db):
    worker = db.worker()
    with pytest.raises(PysqlqError, match="live processes: worker 1"):
        uninstall(db, force=True)
    db.store.deregister(worker.id)

    if db.dialect != "sqlite":  # There it waits for the write lock, as every call does.
        producer = open_producer(db)
        with pytest.raises(PysqlqError, match="an open transaction is using the queue"):
            uninstall(db)
        producer.rollback()

    trigger = (PROJECT / f"examples/triggers/{db.dialect}.sql").read_text().replace("order_added", "on_order")
    dependents = [
        ("CREATE VIEW late_jobs AS SELECT id FROM sqlq_jobs;", "view .*late_jobs", "DROP VIEW late_jobs;"),
        (
            "CREATE TABLE orders (job_id bigint, FOREIGN KEY (job_id) REFERENCES sqlq_job_rows (id));",
            "table .*orders",
            "DROP TABLE orders;",
        ),
    ]
    if db.kind != "mysql":  # Only an administrator may create a trigger there.
        undo = "DROP TABLE orders;" + "\nDROP FUNCTION on_order;" * (db.dialect == "postgres")
        dependents.append((trigger, "trigger on_order", undo))
    for script, name, undo in dependents:
        db.link.run_script(script)
        try:
            with pytest.raises(PysqlqError, match=rf"still used by the {name}[\w .]*\. Drop"):
                uninstall(db, force=True)
        finally:
            db.link.run_script(undo)
    run_a_job_of_each_sort(db)


@pytest.mark.only("postgres")
def test_another_schemas_queue_and_the_applications_overload_stay(blank_db):
    db = blank_db
    db.query("CREATE SCHEMA other")
    with closing(Database(db.kind, f"{db.url}?options=-csearch_path%3Dother")) as other:
        other.migrate()
        other.link.run_script((PROJECT / "examples/triggers/postgres.sql").read_text())
        other.query("CREATE VIEW late_jobs AS SELECT id FROM sqlq_jobs")
        db.migrate()
        db.query(OVERLOAD)
        assert uninstall(db)
        assert everything(db) == ["sqlq_add_job(integer)"]
        other.query("INSERT INTO orders VALUES (1)")
        assert len(other.query("SELECT id FROM late_jobs")) == 1


def test_a_missing_file_is_not_made(local_site):
    assert "has no queue" in local_site.run("uninstall").stdout
    assert not list(local_site.folder.glob("jobs.db*"))


@pytest.mark.only("sqlite")
def test_an_unfinished_copy_needs_no_force_and_a_later_release_is_left_alone(db):
    db.enqueue()
    ((release,),) = db.query("SELECT version FROM sqlq_ledger WHERE part = 'release'")
    db.query("REPLACE INTO sqlq_ledger VALUES ('unfinished copy', 'mark'), ('release', '99.0')")
    with pytest.raises(PysqlqError, match=r"uninstall with pysqlq 99\.0"):
        uninstall(db)
    db.query(f"REPLACE INTO sqlq_ledger VALUES ('release', '{release}')")
    assert uninstall(db)
    assert everything(db) == []


@pytest.mark.slow
@pytest.mark.only("mysql")
def test_one_that_was_cut_short_can_be_run_again_or_undone(blank_db):
    """Elsewhere it is one transaction."""
    db = blank_db
    for done, goes_on in ((1, False), (100, False), (1, True), (100, True), (-1, True)):
        db.migrate()
        run_a_job_of_each_sort(db)
        for statement in Removal(db.link).statements()[:done]:
            db.query(statement)
        if goes_on:
            assert uninstall(db)
            assert everything(db) == []


@pytest.mark.slow
@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("release", ["first_release", "last_release"])
def test_nothing_is_left_of_an_earlier_release(blank_db, site_on, request, release, upgraded):
    site_on(blank_db.url).run("migrate", **request.getfixturevalue(release))
    if upgraded:
        blank_db.migrate()
    assert uninstall(blank_db)
    assert everything(blank_db) == []
