"""What the queue says of dead processes, and of the jobs that wait while nothing runs."""

from pysqlq.values.records import ScheduleDefinition
from tests.support.database import START


def queues(db):
    return {queue.name: queue for queue in db.store.survey_queues(1000, 1000)[0]}


def test_a_silent_worker_is_late_and_then_dead_and_serves_nothing(db):
    db.set_clock()
    running, worker = db.enqueue(), db.worker(heartbeat_interval=10, alive_threshold=100)
    worker.claim()
    waiting = db.enqueue()
    seen = []
    for seconds in (15, 1, 84, 1):
        db.advance(seconds)
        health = db.store.survey_processes()[0].health
        seen.append((health, queues(db)["default"].served, db.job(running).is_orphaned, db.job(waiting).waits_on))
    assert seen == [("alive", True, False, None), *[("late", True, False, None)] * 2, ("dead", False, True, "worker")]


def test_releasing_a_supervisor_takes_its_children_and_leaves_a_record_for_a_day(db):
    db.set_clock()
    ids = db.enqueue_many(3)
    supervisor = db.worker(kind="supervisor", hostname="web", pid=7)
    child, other, leaver = db.worker(supervisor_id=supervisor.id), db.worker(), db.worker()
    child.claim(2)
    other.claim(1)
    db.store.deregister(leaver.id)
    db.advance(5)
    assert db.store.release_process(supervisor.id) == (2, 2)
    assert db.store.release_process(supervisor.id) == (0, 0)
    assert [(db.state(each), db.job(each).attempts) for each in ids] == [("ready", 0), ("ready", 0), ("claimed", 1)]
    deaths = {death.name: death for death in db.store.list_deaths()}
    assert {name: death.released for name, death in deaths.items()} == {"supervisor web:7": 0, f"worker {child.id}": 2}
    assert {(each.heartbeat_at.timestamp(), each.noticed_at.timestamp()) for each in deaths.values()} == {
        (START, START + 5)
    }
    db.store.use_form("old")
    db.advance(86401)
    db.store.use_form("new")
    db.store.sample(0)
    assert db.query("SELECT 1 FROM sqlq_deaths") == []
    assert (db.store.use_form("old"), db.store.use_form("new", "Done."), db.store.use_form("new")) == (
        (1, None),
        (1, "Done."),
        (2, "Done."),
    )


def test_every_job_that_is_due_has_a_wait_though_nothing_runs(db):
    db.set_clock()
    parent = db.enqueue(queue="parent")
    db.enqueue_many(2, queue="limited", concurrency_key="k")
    patient, woken = db.enqueue(queue="patient"), db.enqueue(queue="signalled")
    worker = db.worker()
    worker.claim()
    worker.record(parent)
    for job_id in (patient, woken):
        worker.suspend(job_id, "receive", "go")
    db.store.signal(woken, "go", None)
    db.enqueue(queue="overdue", wait=10)
    db.enqueue(queue="future", wait=999)
    db.enqueue(queue="ordered", order_key="k")
    db.enqueue(queue="debounced", debounce_key="k", wait=10)
    db.enqueue(queue="dependent", after=[parent])
    db.advance(34)
    found = queues(db)
    waits = {name: queue.oldest_wait for name, queue in found.items() if queue.oldest_wait is not None}
    assert waits == {"overdue": 24, "debounced": 24, "limited": 34, "ordered": 34, "dependent": 34, "signalled": 34}
    assert (found["overdue"].overdue, found["future"].overdue) == (1, 0)


def test_jobs_outside_every_workers_priorities_are_counted(db):
    db.set_clock()
    db.worker(queues=["a"], min_priority=50)
    db.advance(301)
    db.worker(queues=["a"], max_priority=5)
    db.worker(queues=["a*"], min_priority=10, max_priority=20)
    for queue, priority in (("a", 5), ("a", 7), ("a", 10), ("a", 50), ("ab", 5), ("unlisted", 7)):
        db.enqueue(queue=queue, priority=priority)
    assert {name: queue.stranded for name, queue in queues(db).items()} == {"a": 2, "ab": 1, "unlisted": 0}


def test_running_a_schedule_by_hand_is_its_last_run_and_moves_no_tick(db):
    db.set_clock()
    definition = ScheduleDefinition("nightly", "@daily", "task", "[1]", '{"queue": "q"}', None)
    assert db.store.run_schedule("nightly", None) is None
    first = db.store.run_schedule("nightly", definition)
    assert db.store.run_schedule("nightly", None) is None
    db.advance(100)
    db.store.put_schedule(definition._replace(args="[2]"), stored=False)
    (row,) = db.store.list_schedules()
    assert (row.done_until, row.last_run_at, row.last_job_id) == (START + 100, START, first)
    db.advance(100)
    second = db.store.run_schedule("nightly", None)
    (row,) = db.store.list_schedules()
    assert (row.done_until, row.last_run_at, row.last_job_id) == (START + 100, START + 200, second)
    assert [(db.job(each).args, db.job(each).queue) for each in (first, second)] == [([1], "q"), ([2], "q")]
