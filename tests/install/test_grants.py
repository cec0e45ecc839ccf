"""The grants that docs/security.md gives are the ones tested here."""

from contextlib import closing

import pytest

from pysqlq import Client, DatabaseError, EnqueueError
from pysqlq.client import parts_of
from tests.support.database import Database

pytestmark = pytest.mark.only("postgres", "mysql")


def reload_routines(db):
    """As after a release that changes every routine but the ones that producers are granted."""
    granted = "('sqlq_enqueue', 'sqlq_enqueue_all', 'sqlq_add_job', 'sqlq_signal')" if db.kind == "mysql" else "('')"
    db.query(f"UPDATE sqlq_ledger SET version = 'stale' WHERE part LIKE 'sqlq%' AND part NOT IN {granted}")
    assert db.migrate()


def test_a_producer_can_enqueue_and_nothing_else_even_after_a_migration(installed, user):
    client, sender = Client(user("producer")), Client(user("sender"))
    reload_routines(installed)
    job = client.enqueue("task", unique_key="k")
    client.enqueue_all(client.job("task") for _ in range(2))
    assert installed.counts() == {"ready": 3}
    with client.batch("full", on_success=client.job("task")) as batch:
        batch.add(client.job("task", after=job))
    client.get_batch(batch.id).add(client.job("task"))
    with client.batch("empty"):
        pass
    assert installed.progress(batch.id) == ("blocked", 2, 2, 0, 0, 0)
    sender.signal(job, "go")
    assert installed.query("SELECT job_id FROM sqlq_signals") == [(job.id,)]
    for forbidden in (
        lambda: client.get(job.id),
        lambda: client.discard(job.id),
        lambda: client.pause("q"),
        lambda: client.signal(job, "go"),
        client.publish,
    ):
        with pytest.raises(DatabaseError, match="denied"):
            forbidden()
    with pytest.raises(DatabaseError, match="denied"), parts_of(client).connections.pool.connection() as connection:
        connection.run("SELECT * FROM sqlq_jobs")


def test_a_worker_needs_no_right_to_change_the_schema(installed, user, site_on):
    site = site_on(user("worker"))
    reload_routines(installed)
    site.configure(recurring={"tick": {"task": "mark", "schedule": "every second"}}, dispatchers=[{}])
    job_id = int(site.run("enqueue", "limited_nap", "--unique-key", "k", "--wait", 0.1).stdout)
    supervisor = site.supervise()
    installed.wait_for(job_id, "finished")
    site.wait_for_events("mark")
    site.run("jobs", "show", job_id)
    assert supervisor.stop() == 0
    assert "denied" not in supervisor.log
    with (
        pytest.raises(DatabaseError),
        closing(Database(installed.kind, site.environment["PYSQLQ_DATABASE_URL"])) as connection,
    ):
        connection.query("DROP TABLE sqlq_pauses")


@pytest.mark.only("postgres")
def test_nobody_else_can_call_a_routine(installed, user):
    with pytest.raises(EnqueueError, match="permission denied"):
        Client(user("nobody")).enqueue("task")
    open_to_all = "SELECT DISTINCT proname FROM pg_proc WHERE proname LIKE 'sqlq%' "
    open_to_all += "AND has_function_privilege('public', oid, 'execute') ORDER BY 1"
    # These are the json forms, which only call the guarded ones.
    assert installed.query(open_to_all) == [("sqlq_add_job",), ("sqlq_signal",)]


@pytest.mark.only("postgres")
def test_an_upgrade_by_an_administrator_keeps_everyone_working(blank_db, last_release, user, site_on):
    db, site = blank_db, site_on(blank_db.url)
    site.run("migrate", **last_release)
    producer, worker = user("producer"), user("worker")
    db.query(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public REVOKE EXECUTE ON ROUTINES FROM {db.name}_worker")
    site.run("migrate", "--database", db.server.url(db.name))
    job = Client(producer).enqueue("limited_nap")
    site.drain("--database", worker)
    assert db.state(job.id) == "finished"
    reload_routines(db)


@pytest.mark.only("postgres")
def test_the_queue_can_have_its_own_schema_and_ignores_the_callers_path(blank_db):
    blank_db.query('CREATE SCHEMA "Job Queue"')
    client = Client(f"{blank_db.url}?options=-csearch_path%3D%22Job%5C%20Queue%22")
    client.migrate()
    client.task(lambda: 7, name="task")
    blank_db.query("CREATE TEMPORARY TABLE sqlq_job_rows (id integer)")
    ((job_id,),) = blank_db.query("""CALL "Job Queue".sqlq_enqueue('task', NULL, NULL)""")
    client.work_off()
    assert client.wait(job_id) == 7
    assert blank_db.query("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
