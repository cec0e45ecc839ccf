"""Workers whose calls the database keeps answering with an error."""

import pytest

from tests.support.database import wait_until


@pytest.fixture
def db(blank_db):
    blank_db.migrate()
    return blank_db


def forbid(db, state, condition="1 = 1"):
    """Has the database refuse to put matching jobs in the state. Returns the statement that lifts the ban."""
    if db.dialect == "sqlite":
        db.query(
            f"CREATE TRIGGER ban BEFORE UPDATE ON sqlq_job_rows WHEN NEW.state = '{state}' AND {condition} "
            "BEGIN SELECT RAISE(ABORT, 'banned'); END"
        )
        return "DROP TRIGGER ban"
    table = "sqlq_finished_rows" if (db.dialect, state) == ("postgres", "finished") else "sqlq_job_rows"
    in_state = "1 = 1" if table == "sqlq_finished_rows" else f"state = '{state}'"
    db.query(f"ALTER TABLE {table} ADD CONSTRAINT banned CHECK (NOT ({in_state} AND {condition}))")
    return f"ALTER TABLE {table} DROP CONSTRAINT banned"


@pytest.mark.no_dispatcher
def test_one_outcome_that_cannot_be_recorded_holds_up_no_other(db, site):
    lift = forbid(db, "finished", f"{'NEW.' * (db.dialect == 'sqlite')}priority = 1")
    ids = [*db.enqueue_many(50, "mark"), db.enqueue("mark", priority=1), *db.enqueue_many(50, "mark", priority=2)]
    supervisor = site.supervise().wait_for_log(f"the outcome of job {ids[50]} can't be recorded")
    ids.append(db.enqueue("mark"))
    wait_until(lambda: db.counts() == {"finished": 101, "claimed": 1})
    wait_until(lambda: "starting" not in site.run("check", "--local", status=None).stderr)
    site.run("check", "--local")
    db.query(lift)
    db.wait_for(ids[50], "finished")
    assert sorted(event["id"] for event in site.events()) == ids
    assert "starting another" not in supervisor.log


@pytest.mark.slow
@pytest.mark.parametrize("state", ["claimed", "finished"])
def test_the_probe_fails_while_a_worker_can_make_no_progress(db, site, state):
    lift = forbid(db, state)
    ids = db.enqueue_many(3, "mark")
    site.supervise().wait_for_log("banned")
    wait_until(lambda: "can make no progress" in site.run("check", "--local", status=None).stderr)
    db.query(lift)
    wait_until(lambda: site.run("check", "--local", status=None).returncode == 0)
    wait_until(lambda: db.counts() == {"finished": 3})
    assert sorted(event["id"] for event in site.events()) == ids


@pytest.mark.only("postgres", "mysql")
@pytest.mark.no_dispatcher
def test_a_job_that_someone_keeps_locked_holds_up_no_other(db, site):
    site.configure(database_timeout=1)
    locked, other = db.enqueue_many(2, "hold")
    site.supervise()
    site.wait_for_events("start", 2)
    meddler = db.application_connection()
    meddler.cursor().execute(f"SELECT id FROM sqlq_job_rows WHERE id = {locked} FOR UPDATE")
    site.release()
    db.wait_for(other, "finished")
    db.wait_for(db.enqueue("mark"), "finished")
    meddler.rollback()
    db.wait_for(locked, "finished")
    assert len(site.events("start")) == 2


@pytest.mark.no_dispatcher
def test_a_stopping_worker_tries_once_more_to_record_what_it_set_aside(db, site):
    site.extend_app(
        "import pysqlq.runtime.worker.work_calls as calls\ncalls._SHORTEST_PAUSE = calls._LONGEST_PAUSE = 3600"
    )
    lift, job_id = forbid(db, "finished"), db.enqueue("mark")
    supervisor = site.supervise().wait_for_log("can't be recorded")
    db.query(lift)
    assert supervisor.stop() == 0
    assert db.state(job_id) == "finished"
