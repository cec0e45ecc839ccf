"""The grants that docs/security.md gives are the ones tested here."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from pysqlq import Client, DatabaseError, EnqueueError
from pysqlq.client import parts_of
from pysqlq.db.migrate import migrate
from tests.support.database import Database

pytestmark = pytest.mark.only("postgres", "mysql")

DOCUMENTED = (Path(__file__).parents[2] / "docs" / "security.md").read_text()


@pytest.fixture
def user(blank_db):
    """Makes a user with a role's documented grants, and gives its URL."""
    db, made = blank_db, []
    migrate(db.link)

    def make(role):
        name = f"{db.name}_{role}"
        db.server.create_user(name)
        made.append(name)
        heading = f"-- {'PostgreSQL' if db.dialect == 'postgres' else 'MySQL'}: {role}\n"
        grants = re.split("\n\n|```", DOCUMENTED.split(heading)[1])[0] if role != "nobody" else "SELECT 1"
        names = {role: name, "app_db": db.name, "app_owner": db.name}
        db.server.admin(re.sub(r"\w+", lambda word: names.get(word[0], word[0]), grants), database=db.name)
        return db.server.url(db.name, name)

    yield make
    for name in made:
        db.server.admin(*[f"DROP OWNED BY {name}"] * (db.dialect == "postgres"), f"DROP USER {name}", database=db.name)


def reload_routines(db):
    db.query("UPDATE sqlq_ledger SET version = 'stale' WHERE part LIKE '%.sql'")
    migrate(db.link)


def test_a_producer_can_enqueue_and_nothing_else_even_after_a_migration(blank_db, user):
    client = Client(user("producer"))
    reload_routines(blank_db)
    job = client.enqueue("task", unique_key="k")
    client.enqueue_all(client.job("task") for _ in range(2))
    assert blank_db.counts() == {"ready": 3}
    for forbidden in (
        lambda: client.get(job.id),
        lambda: client.discard(job.id),
        lambda: client.pause("q"),
        client.publish,
    ):
        with pytest.raises(DatabaseError, match="denied"):
            forbidden()
    with pytest.raises(DatabaseError, match="denied"), parts_of(client).connections.pool.connection() as connection:
        connection.run("SELECT * FROM sqlq_jobs")


def test_a_worker_needs_no_right_to_change_the_schema(blank_db, user, site_on):
    site = site_on(user("worker"))
    reload_routines(blank_db)
    site.configure(recurring={"tick": {"task": "mark", "schedule": "every second"}}, dispatchers=[{}])
    job_id = int(site.run("enqueue", "limited_nap", "--unique-key", "k", "--wait", 0.1).stdout)
    supervisor = site.supervise()
    blank_db.wait_for(job_id, "finished")
    site.wait_for_events("mark")
    site.run("jobs", "show", job_id)
    assert supervisor.stop() == 0
    assert "denied" not in supervisor.log
    with (
        pytest.raises(DatabaseError),
        closing(Database(blank_db.kind, site.environment["PYSQLQ_DATABASE_URL"])) as connection,
    ):
        connection.query("DROP TABLE sqlq_pauses")


@pytest.mark.only("postgres")
def test_nobody_else_can_call_a_routine(blank_db, user):
    with pytest.raises(EnqueueError, match="permission denied"):
        Client(user("nobody")).enqueue("task")
    open_to_all = "SELECT DISTINCT proname FROM pg_proc WHERE proname LIKE 'sqlq%' "
    open_to_all += "AND has_function_privilege('public', oid, 'execute')"
    assert blank_db.query(open_to_all) == [("sqlq_add_job",)]  # its json forms, which only call the guarded one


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
