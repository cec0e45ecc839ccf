"""Beside an old snapshot, a call's cost does not follow what has happened since, and every promise holds."""

import itertools
import json
import subprocess
from contextlib import closing

import pytest

from pysqlq.errors import Refused
from pysqlq.store import Store
from tests.support import holders
from tests.support.database import Database, SqlWorker, private_queue, wait_until
from tests.support.servers import OwnServer, program

pytestmark = pytest.mark.only("postgres")

SORTS = {
    "plain": lambda number: {},
    "limited": lambda number: {"concurrency_key": "k", "concurrency_limit": 200},
    "ordered": lambda number: {"order_key": str(number % 200)},
    "retried": lambda number: {},
    "fair and limited": lambda number: {"fair_key": str(number % 3), "concurrency_key": "k", "concurrency_limit": 200},
    "debounced": lambda number: {"debounce_key": str(number % 200)},
    "expiring": lambda number: {"expires_in": 0.001 if number % 2 else 100},
}


@pytest.fixture(scope="module")
def quiet_queue(tmp_path_factory):
    """The transactions of other tests would count as open writers on a shared server."""
    with private_queue("postgres", tmp_path_factory.mktemp("quiet"), "-c", "autovacuum=off", durable=False) as queue:
        yield queue


@pytest.fixture
def db(kind, quiet_queue):
    with closing(Database(kind, quiet_queue.url, quiet_queue.server)) as database:
        database.empty()
        database.link.run_script("VACUUM")
        yield database


def enqueue(db, sort, numbers):
    like = {}
    for number in numbers:
        like.setdefault(json.dumps(SORTS[sort](number)), []).append("[]")
    db.store.enqueue_all(
        json.dumps([{"task": "task", "args": like[each], "options": json.loads(each)} for each in like])
    )


def work_off(db, worker, sort="plain"):
    claims = []
    while True:
        fails = [claim for claim in claims if sort == "retried" and claim.attempt == 1]
        outcomes = [{"id": claim.id, "outcome": "errored", "wait": 1e-6} for claim in fails]
        outcomes += [{"id": claim.id, "outcome": "finished"} for claim in claims if claim not in fails]
        claims = worker.work(outcomes, 200)
        if not (claims or (fails and db.store.dispatch(1000)) or db.store.peek(worker.id) == 0):
            return


def blocks_read(db, action):
    def so_far():
        db.query("SELECT pg_stat_force_next_flush()")
        return db.query(
            "SELECT sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read) FROM pg_statio_user_tables"
        )[0][0]

    before = so_far()
    action()
    return float(so_far() - before)


def one_by_one(db, worker, sort="plain", jobs=40):
    for _ in range(jobs):
        enqueue(db, sort, [0])
        work_off(db, worker, sort)


def generation(db):
    return db.query("SELECT last_value FROM sqlq_generation")[0][0]


def take_censuses(worker, count=1):
    for _ in range(count):
        holders.age(worker.store)
        worker.work()


def begin_generations(db, worker):
    """Call it beside an old snapshot."""
    take_censuses(worker, 2)
    assert generation(db) > 0


@pytest.mark.parametrize("sort", SORTS)
def test_a_job_reads_no_more_after_thousands_have_run(db, sort):
    worker = db.worker()
    fresh = blocks_read(db, lambda: one_by_one(db, worker, sort))
    with holders.report(db):
        for _ in range(4):
            enqueue(db, sort, range(1500))
            work_off(db, worker, sort)
        one_by_one(db, worker, sort)
        assert blocks_read(db, lambda: one_by_one(db, worker, sort)) < 2 * fresh
    assert db.store.list_damage() == {}


def test_calls_do_not_age_their_process_s_row_or_their_gate_s_cursors(db):
    db.declare(limit_to=1, limit_key="k")
    for key in "ab":
        db.enqueue_many(400, fair_key=key)
    worker = db.worker()
    held = worker.claim(1)

    def calls(count):
        nonlocal held
        for _ in range(count):
            held = worker.record(*held, idle=1)

    fresh = blocks_read(db, lambda: calls(150))
    with holders.report(db):
        begin_generations(db, worker)
        calls(450)
        assert blocks_read(db, lambda: calls(150)) < 2 * fresh
    keys = [
        key for (key,) in db.query("SELECT id > min(id) OVER () + 399 FROM sqlq_finished_rows ORDER BY finished_at")
    ]
    assert all(first != second for first, second in itertools.pairwise(keys))


def test_a_backlog_is_neither_moved_nor_read_again_whether_it_is_paused_or_drained(db):
    db.store.pause("paused")
    paused = db.enqueue_many(3000, queue="paused")
    db.enqueue_many(20_000)
    versions = f"SELECT sum(xmin::text::bigint) FROM sqlq_job_rows WHERE id <= {paused[-1]}"
    worker, held, before = db.worker(), [], db.query(versions)

    def calls(count):
        nonlocal held
        for _ in range(count):
            held = [claim.id for claim in worker.work([{"id": each, "outcome": "finished"} for each in held], 100)]

    def dead_entries_met(count):
        with db.link.atomic():
            first = db.query("SELECT sqlq_dead_entries(NULL)")[0][0]
            calls(count)
            return db.query("SELECT sqlq_dead_entries(NULL)")[0][0] - first

    with holders.report(db):
        calls(180)
        assert dead_entries_met(1) < 9000  # Reading from the start would meet 18,000, and do so twice.
    assert db.query(versions) == before


def test_a_long_line_at_a_gate_keeps_its_order_and_leaves_its_dead_behind(db):
    db.declare(limit_to=50, limit_key="k")
    ids, worker = db.enqueue_many(4000), db.worker()
    with holders.report(db):
        ran, held = [], []
        while len(ran) < 3000:
            holders.age(db.store)
            held = [claim.id for claim in worker.work([{"id": each, "outcome": "finished"} for each in held], 100)]
            assert db.counts()["claimed"] == 50
            ran += held
        assert ran == ids[:3000]
        with db.link.atomic():
            first = db.query("SELECT sqlq_dead_entries(NULL)")[0][0]
            worker.record(held[0], idle=1)
            assert db.query("SELECT sqlq_dead_entries(NULL)")[0][0] - first < 2000


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_an_open_producer_slows_no_job_and_its_own_keep_their_places(db, isolation):
    worker, producer = db.worker(), db.connect()
    fresh = blocks_read(db, lambda: one_by_one(db, worker))
    producer.run_script(f"BEGIN ISOLATION LEVEL {isolation}")

    def enqueue_late(jobs, **options):
        statement = "SELECT sqlq_add_job('task', '[]'::text, CAST(:options AS text)) FROM generate_series(1, :jobs)"
        return [job_id for (job_id,) in producer.run(statement, {"options": json.dumps(options), "jobs": jobs})]

    first = enqueue_late(3000)
    one_by_one(db, worker)
    second, ordered, scheduled = (
        enqueue_late(3000, priority=-1),
        enqueue_late(1, order_key="k"),
        enqueue_late(1, wait=0.001),
    )
    take_censuses(worker, 3)
    assert blocks_read(db, lambda: one_by_one(db, worker)) < 2 * fresh

    newer = db.enqueue()
    producer.run_script("COMMIT")
    assert db.store.dispatch(10) == 1
    assert worker.claim(10_000) == second + first + sorted([*ordered, *scheduled, newer])


def test_all_returns_to_generation_0_once_the_snapshot_is_gone(db):
    worker = db.worker()
    with holders.report(db):
        begin_generations(db, worker)
        ids = [*db.enqueue_many(2500), db.enqueue(order_key="k"), db.enqueue(wait=3600)]
        take_censuses(worker, 2)
    wait_until(lambda: db.store.dispatch(10) == 0 and generation(db) == 0)
    assert db.query("SELECT DISTINCT generation FROM sqlq_job_rows UNION SELECT generation FROM sqlq_terms") == [(0,)]
    assert worker.claim(3000) == ids[:-1]
    assert db.query("SELECT * FROM sqlq_calls") == []


def test_a_report_sees_the_same_jobs_while_they_are_moved(db):
    worker = db.worker()
    with holders.report(db):
        begin_generations(db, worker)
        db.enqueue_many(3)
        with holders.report(db) as later:
            take_censuses(worker, 3)
            assert later.execute("SELECT jobs FROM sqlq_list_queues(10) WHERE state = 'ready'").fetchall() == [(3,)]


def test_a_transaction_with_an_old_snapshot_finds_its_own_jobs(db):
    worker, test = db.worker(), db.connect()
    test.run_script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    begin_generations(db, worker)
    test.run_script("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    with holders.report(db):
        take_censuses(worker, 5)
        store = Store(test)
        job_id = store.enqueue("task", None, None)
        take_censuses(worker, 2)
        assert SqlWorker(store, 99, {"kind": "inline"}).claim() == [job_id]


def test_a_census_that_is_rolled_back_loses_nothing_and_no_claim_passes_the_jobs_that_it_holds(db):
    worker, mover = db.worker(), db.worker(own_connection=True)
    with holders.report(db):
        begin_generations(db, worker)
        urgent = db.enqueue(priority=-1)
        take_censuses(worker)
        other = db.enqueue()
        holders.age(db.store)
        mover.store.link.run_script("BEGIN")
        mover.work()
        assert db.query(f"SELECT id FROM sqlq_job_rows WHERE id = {urgent} FOR UPDATE SKIP LOCKED") == []
        db.query("SELECT setval('sqlq_moving_since', (date_part('epoch', clock_timestamp()) * 1000)::bigint)")
        assert worker.claim(1) == []
        newest = db.enqueue()
        mover.store.link.run_script("ROLLBACK")
        take_censuses(worker, 2)
        assert worker.claim(3) == [urgent, other, newest]


def test_a_census_that_is_left_open_holds_up_claims_for_only_a_second(db):
    worker, mover = db.worker(), db.worker(own_connection=True)
    with holders.report(db):
        begin_generations(db, worker)
        db.enqueue(priority=-1)
        take_censuses(worker)
        holders.age(db.store)
        mover.store.link.run_script("BEGIN")
        mover.work()
        other = db.enqueue()
        assert wait_until(lambda: worker.claim(1)) == [other]


def test_calls_are_still_safe_to_repeat_and_still_show_that_their_worker_lives(db):
    db.set_clock()
    worker = db.worker(heartbeat_interval=60, alive_threshold=300)
    judge = SqlWorker(db.store, 99, {"kind": "supervisor", "heartbeat_interval": 1000, "alive_threshold": 9999})
    with holders.report(db):
        begin_generations(db, worker)
        first, _ = db.enqueue_many(2)
        db.advance(10)
        assert worker.claim(1) == [first]
        worker.seq -= 1
        assert worker.claim(1) == [first]
        worker.seq -= 2
        with pytest.raises(Refused, match="a later call has been made"):
            worker.claim(1)
        db.advance(295)
        assert db.store.prune(judge.id) == []
        db.advance(10)
        assert [each[0] for each in db.store.prune(judge.id)] == [worker.id]
        assert db.query("SELECT * FROM sqlq_calls") == []


def test_clearing_does_not_read_what_it_has_cleared(db):
    worker = db.worker()
    db.set_clock()
    db.enqueue_many(5000)
    worker.drain()
    db.advance(60)
    with holders.report(db):
        begin_generations(db, worker)
        assert db.store.clear_finished(0, 10_000) == 5000
        db.enqueue()
        worker.drain()
        take_censuses(worker)
        with db.link.atomic():
            counted = "SELECT sqlq_dead_entries('{sqlq_finished_to_clear}')"
            before = db.query(counted)[0][0]
            assert db.store.clear_finished(0, 10_000) == 1
            assert db.query(counted)[0][0] - before < 10


def test_a_job_that_a_change_by_hand_has_hidden_is_found_and_mended(db):
    job_id, worker = db.enqueue(), db.worker()
    db.query("UPDATE sqlq_job_rows SET generation = 77")
    assert (worker.claim(), db.store.list_damage()) == ([], {"generations": 1})
    db.store.mend()
    assert (worker.claim(), db.store.list_damage()) == ([job_id], {})


@pytest.mark.slow
@pytest.mark.parametrize("with_sequences", [True, False])
def test_a_dump_from_among_generations_works_on_another_server(kind, db, with_sequences):
    """Without its sequences, it is as logical replication leaves it."""
    with holders.report(db):
        for _ in range(2000):  # So that this server's transactions have higher ids than the other's.
            db.query("SELECT pg_current_xact_id()")
        worker = db.worker()
        begin_generations(db, worker)
        ids = db.enqueue_many(2)
        take_censuses(worker, 2)
        ids += [db.enqueue(), db.enqueue(order_key="k")]
        dump = subprocess.run([program("pg_dump", "postgresql"), db.url], capture_output=True, check=True).stdout

    other = OwnServer(kind, durable=False)
    try:
        url = other.create_database(db.name)
        subprocess.run(
            [program("psql", "postgresql"), "-v", "ON_ERROR_STOP=1", url], input=dump, capture_output=True, check=True
        )
        with closing(Database(kind, url, other)) as copy:
            if not with_sequences:
                copy.link.run_script("ALTER SEQUENCE sqlq_generation RESTART; ALTER SEQUENCE sqlq_waste RESTART")
            ids.append(copy.enqueue())
            assert SqlWorker(copy.store, 99, {}).claim() == ids
            ids = [copy.enqueue()]
            wait_until(lambda: copy.store.dispatch(10) == 0 and generation(copy) == 0)
            assert SqlWorker(copy.store, 98, {}).claim() == ids
    finally:
        other.remove()


@pytest.mark.slow
@pytest.mark.parametrize("holder", [holders.dump, holders.standby])
def test_a_real_dump_and_a_real_standby_are_noticed(db, holder):
    worker = db.worker()
    fresh = blocks_read(db, lambda: one_by_one(db, worker))
    with holder(db):
        db.enqueue_many(10_000)
        worker.drain()
        one_by_one(db, worker)
        assert generation(db) > 0
        assert blocks_read(db, lambda: one_by_one(db, worker)) < 2 * fresh
    wait_until(lambda: db.store.dispatch(10) == 0 and generation(db) == 0)
