"""Heartbeats, pruning and crashes."""

import json

import pytest

BEATS = {"heartbeat_interval": 60, "alive_threshold": 300}


@pytest.fixture(autouse=True)
def _stopped_clock(db):
    db.set_clock()


def beat_for(db, seconds, *processes):
    for _ in range(seconds // 60):
        db.advance(60)
        db.store.heartbeat([process.id for process in processes])


def test_a_silent_process_is_pruned_and_its_jobs_return_uncharged(db):
    pruner, healthy, dead = db.worker(**BEATS), db.worker(**BEATS), db.worker(hostname="box", pid=9, **BEATS)
    job_id = db.enqueue()
    dead.claim()
    beat_for(db, 300, pruner, healthy)
    assert not db.store.prune(pruner.id)
    beat_for(db, 60, pruner, healthy)
    assert [tuple(row) for row in db.store.prune(pruner.id)] == [(dead.id, "worker", "box", 9, 1)]
    assert db.store.heartbeat([healthy.id, dead.id]) == {healthy.id}
    job = db.job(job_id)
    assert (job.state, job.attempts, job.crashes) == ("ready", 0, 1)


def test_after_an_outage_nobody_is_pruned_for_a_whole_threshold(db):
    pruner, _silent = db.worker(**BEATS), db.worker(**BEATS)
    db.advance(1000)
    assert not db.store.prune(pruner.id)
    db.store.heartbeat([pruner.id])
    beat_for(db, 300, pruner)
    assert not db.store.prune(pruner.id)
    beat_for(db, 60, pruner)
    assert len(db.store.prune(pruner.id)) == 1


def test_registering_and_deregistering_can_be_repeated(db):
    worker = db.worker(queues=["b", "a*"], threads=4)
    db.store.register(worker.id, {"queues": ["other"]})
    job_id = db.enqueue(queue="b")
    worker.claim()
    (process,) = db.store.list_processes()
    assert (process.queues, process.threads, process.claimed) == (["b", "a*"], 4, 1)
    assert [db.store.deregister(worker.id) for _ in range(2)] == [1, 0]
    assert (db.job(job_id).attempts, db.job(job_id).crashes, db.store.list_processes()) == (0, 0, [])


def test_only_the_jobs_that_were_running_are_charged_a_crash(db):
    running, buffered = db.enqueue_many(2)
    worker = db.worker()
    worker.claim()
    worker.crash(running=[running])
    assert [db.job(job_id).crashes for job_id in (running, buffered)] == [1, 0]


def test_suspects_run_alone_and_only_the_culprit_fails(db):
    culprit, neighbour = db.enqueue_many(2)
    for _ in range(2):
        worker = db.worker()
        assert worker.claim() == [culprit, neighbour]
        worker.crash()
    newcomer = db.enqueue()
    for _ in range(3):
        worker = db.worker()
        assert db.store.peek(worker.id) == 0
        assert worker.claim() == [culprit]
        assert worker.claim() == []
        worker.crash()
    assert (db.state(culprit), db.job(culprit).attempts) == ("failed", 0)
    assert "3 times" in db.job(culprit).error
    worker = db.worker()
    assert worker.claim() == [neighbour]
    assert worker.record(neighbour, idle=5) == [newcomer]


def test_busy_workers_cannot_starve_a_suspect(db):
    busy = db.worker()
    db.enqueue()
    busy.claim()
    suspect = db.enqueue()
    for _ in range(2):
        worker = db.worker()
        worker.claim()
        worker.crash()
    assert busy.claim() == []
    db.advance(60)
    db.store.dispatch(1)
    assert busy.claim() == [suspect]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_job_that_may_not_rerun_fails_and_its_hooks_are_told(db, crashed):
    db.declare(rerun_interrupted=False, wants_reports=True)
    job_id = db.enqueue(args=[7], queue="q", meta={"trace": 1})
    worker = db.worker()
    worker.claim()
    db.store.deregister(worker.id, crashed=crashed)
    assert db.state(job_id) == "failed"
    (report,) = db.worker().work(idle=5)
    facts = json.loads(report.meta)
    assert (report.task, report.queue, report.args, facts["id"], bool(facts["failed"])) == (
        "pysqlq.report",
        "q",
        "[7]",
        job_id,
        True,
    )


def make_suspects(db, count, task="task"):
    jobs = db.enqueue_many(count, task)
    for _ in range(2):
        db.advance(20)
        worker = db.worker(suspects="never")
        assert worker.claim(count) == jobs
        worker.crash()
    return jobs


def test_spares_halve_the_suspects_while_workers_keep_claiming(db):
    jobs = make_suspects(db, 16)
    culprit, worker = jobs[5], db.worker(suspects="never", supervisor_id=7)
    urgent = db.enqueue()
    assert db.store.list_needs(7) == {worker.id: "spare"}
    sizes = []
    while claims := (spare := db.worker(suspects="only")).claim():
        sizes.append(len(claims))
        spare.crash() if culprit in claims else spare.work([{"id": each, "outcome": "finished"} for each in claims])
    assert sizes == [8, 8, 4, 4, 2, 2, 1, 1, 1, 1]
    assert (worker.claim(), db.state(culprit), db.counts()["finished"]) == ([urgent], "failed", 15)
    assert db.store.list_needs(7) == {}


@pytest.mark.parametrize("gate", [{"limit_to": 1, "limit_key": "k"}, {"rate_to": 1, "rate_per": 2, "rate_key": "k"}])
def test_a_suspect_gets_through_a_busy_gate_and_stays_a_suspect(db, gate):
    db.declare(**gate)
    (suspect,) = make_suspects(db, 1)
    db.advance(20)
    holder, following = db.enqueue_many(2, priority=-1)
    worker, spare = db.worker(suspects="never"), db.worker(suspects="only")
    assert (worker.claim(), spare.claim()) == ([holder], [])
    assert [each.holders for each in db.store.list_gates()] == [[holder]]
    db.advance(2.5)
    assert (worker.record(holder, idle=5), spare.claim()) == ([], [suspect])
    assert spare.record(suspect, "released") == []
    assert db.store.get_wait(suspect).wait_kind == "suspect"
    db.advance(20)
    assert worker.claim() == [following]


def test_a_reserved_place_that_is_not_taken_goes_to_the_next_waiter(db):
    db.declare(limit_to=1, limit_key="k")
    make_suspects(db, 1)
    holder, following = db.enqueue_many(2)
    worker = db.worker(suspects="never")
    assert (worker.claim(), db.worker(suspects="only").claim(), worker.record(holder, idle=5)) == ([holder], [], [])
    db.advance(3)
    assert (worker.claim(), db.store.list_damage()) == ([following], {})
