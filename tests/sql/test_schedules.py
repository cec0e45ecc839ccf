import pytest

from pysqlq.errors import Refused
from pysqlq.values.records import ScheduleDefinition, Tick
from tests.support.database import START

DAILY = ScheduleDefinition("daily", "@daily", "task", "[1]", '{"queue": "q"}', None)


@pytest.fixture
def scheduler(db):
    db.set_clock()
    db.declare()
    return db.worker(kind="scheduler", schedules=["daily"])


def tick(db, scheduler, definition, tick_at, *, stored):
    """The id of the job, or None if the tick was turned down."""
    return db.store.tick_all(scheduler.id, [Tick(definition, stored, tick_at, 0)]).get(definition.name)


@pytest.mark.parametrize("stored", [False, True])
def test_a_tick_enqueues_once_and_only_when_due(db, scheduler, stored):
    db.store.put_schedule(DAILY, stored=stored)
    assert tick(db, scheduler, DAILY, START + 10, stored=stored) is None
    db.advance(15)
    job = db.job(tick(db, scheduler, DAILY, START + 10, stored=stored))
    assert (job.task, job.args, job.queue, job.run_at.timestamp()) == ("task", [1], "q", START + 10)
    for done in (START + 10, START + 5):
        assert tick(db, scheduler, DAILY, done, stored=stored) is None
    (row,) = db.store.list_schedules()
    assert (row.definition, row.last_run_at, row.last_job_id, row.now) == (DAILY, START + 10, job.id, db.now)


def test_a_failed_enqueue_leaves_the_cursor(db, scheduler):
    db.store.put_schedule(DAILY, stored=False)
    db.advance(5)
    with pytest.raises(Refused):
        tick(db, scheduler, DAILY._replace(args="oops"), START + 1, stored=False)
    assert tick(db, scheduler, DAILY, START + 1, stored=False)


@pytest.mark.parametrize(("catch_up", "runs"), [(None, True), (100, True), (99, False), (0, False)])
def test_catch_up_bounds_a_missed_tick(db, scheduler, catch_up, runs):
    db.store.put_schedule(DAILY._replace(catch_up=catch_up), stored=False)
    db.advance(101)
    restarted = db.worker(kind="scheduler")
    assert bool(tick(db, restarted, DAILY, START + 1, stored=False)) == runs
    db.advance(30)
    assert tick(db, restarted, DAILY, db.now - 20, stored=False)  # late, but not missed


def test_only_a_changed_schedule_starts_afresh(db, scheduler):
    db.store.put_schedule(DAILY, stored=False)
    db.advance(100)
    db.store.put_schedule(DAILY._replace(args="[2]"), stored=False)
    assert db.store.list_schedules()[0].done_until == START
    db.store.put_schedule(DAILY._replace(schedule="@hourly"), stored=False)
    assert db.store.list_schedules()[0].done_until == START + 100


def test_a_configured_schedule_is_active_while_a_scheduler_has_it(db, scheduler):
    db.store.put_schedule(DAILY, stored=False)
    assert db.store.list_schedules()[0].active
    assert not db.store.remove_schedule("daily")
    with pytest.raises(Refused, match="share a name"):
        db.store.put_schedule(DAILY, stored=True)
    db.store.deregister(scheduler.id)
    assert not db.store.list_schedules()[0].active


def test_a_changed_or_removed_stored_schedule_refuses_old_ticks(db, scheduler):
    db.link.call("add_schedule", DAILY._asdict())
    db.link.call("add_schedule", DAILY._replace(schedule="@hourly")._asdict())
    db.advance(5)
    assert tick(db, scheduler, DAILY, START + 1, stored=True) is None
    assert db.store.remove_schedule("daily")
    assert tick(db, scheduler, DAILY._replace(schedule="@hourly"), START + 1, stored=True) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "os.system"}, "published"),
        ({"task": "pysqlq.command"}, "published"),
        ({"name": ""}, "needs a name"),
        ({"args": "x"}, "not valid JSON"),
        ({"options": '{"nope": 1}'}, "unknown option"),
        ({"options": '{"wait": 1}'}, "neither"),
        ({"catch_up": -1.0}, "catch_up"),
    ],
)
def test_a_bad_stored_schedule_is_refused(db, scheduler, change, message):
    with pytest.raises(Refused, match=message):
        db.link.call("add_schedule", DAILY._replace(**change)._asdict())
