"""A draining worker claims nothing, whatever it asks for."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from pysqlq.errors import Refused
from pysqlq.store import Store
from tests.support.database import SqlWorker


@pytest.fixture
def supervisor(db):
    return db.worker(kind="supervisor").id


def test_a_supervisors_workers_claim_no_more_and_their_outcomes_count(db, supervisor):
    worker, other = db.worker(supervisor_id=supervisor, queues=["default", "*"]), db.worker()
    running, waiter = db.enqueue_many(2, concurrency_key="k", concurrency_limit=1)
    assert worker.claim() == [running]
    ready = db.enqueue()
    for _ in range(2):
        db.store.drain(supervisor)
    assert (worker.claim(5, 5), db.store.peek(worker.id)) == ([], None)
    assert db.store.pending(supervisor)
    assert worker.record(running, idle=5) == []  # Nor is the freed place handed over.
    assert not db.store.pending(supervisor)
    assert db.store.list_needs(supervisor) == {supervisor: "drain"}
    assert {each.id: (each.is_draining, each.queues) for each in db.store.list_processes()} == {
        supervisor: (True, []),
        worker.id: (True, ["default", "*"]),
        other.id: (False, ["*"]),
    }
    assert (db.state(running), other.claim()) == ("finished", [waiter, ready])


def test_later_workers_and_spares_claim_nothing_and_serve_no_queue(db, supervisor):
    suspect = db.enqueue()
    for _ in range(2):
        (crasher := db.worker()).claim()
        crasher.crash()
    ready = db.enqueue()
    db.worker(supervisor_id=supervisor, suspects="never")
    assert "spare" in db.store.list_needs(supervisor).values()
    db.store.drain(supervisor)
    for suspects in ("only", "never", None):
        later = db.worker(supervisor_id=supervisor, suspects=suspects)
        assert (later.claim(), db.store.peek(later.id)) == ([], None)
    assert "spare" not in db.store.list_needs(supervisor).values()
    assert [db.store.get_wait(each).wait_kind for each in (suspect, ready)] == ["suspect", "worker"]
    assert [queue.served for queue in db.store.list_queues(10)[0]] == [False]


def test_an_unknown_id_is_refused(db):
    with pytest.raises(Refused, match="no process has this id"):
        db.store.drain(404)


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("drains_first", [True, False])
def test_a_worker_that_registers_during_a_drain_is_drained(db, supervisor, drains_first):
    def register(store):
        SqlWorker(store, 99, {"supervisor_id": supervisor})

    first, second = [lambda store: store.drain(supervisor), register][:: 1 if drains_first else -1]
    one, other = Store(db.connect()), Store(db.connect())
    with ThreadPoolExecutor() as threads:
        with one.link.atomic():
            first(one)
            late = threads.submit(second, other)
            assert not wait([late], 0.2).done
        late.result()
    db.enqueue()
    assert db.store.work(99, 1, [], 5, 5) == []
