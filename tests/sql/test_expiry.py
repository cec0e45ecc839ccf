import pytest


def assert_expired(db, job_id):
    job = db.job(job_id)
    assert (job.state, job.error.partition(":")[0]) == ("cancelled", "Expired")


@pytest.mark.parametrize("place", ["ready", "paused", "scheduled", "limit", "parent", "order", "debounce", "unique"])
def test_a_job_expires_wherever_it_waits_and_what_waited_for_it_moves_on(db, place):
    db.set_clock()
    worker = db.worker(queues=["default"])
    running = db.enqueue(concurrency_key="c", order_key="o")
    options = {
        "ready": {"queue": "unserved"},
        "scheduled": {"wait": 100},
        "limit": {"concurrency_key": "c"},
        "parent": {"after": running},
        "order": {"order_key": "o"},
        "debounce": {"debounce_key": "d", "wait": 100},
        "unique": {"unique_key": "u", "wait": 100},
    }.get(place, {})
    assert worker.claim() == [running]
    if place == "paused":
        db.store.pause("default")
    job = db.enqueue(expires_in=10, **options)
    waiting = db.enqueue(after=job, when="ended", queue="next")
    assert worker.claim() == []
    db.advance(11)
    db.follow_up()

    assert_expired(db, job)
    assert db.state(waiting) == "ready"
    db.store.resume("default")
    assert worker.record(running, idle=5) == []


def test_a_claim_never_takes_an_expired_job(db):
    db.set_clock()
    late, timely = db.enqueue_many(1500, expires_at="2027-01-15T08:00:05Z"), db.enqueue(expires_in=60)
    db.advance(5)

    assert db.worker().drain() == [timely]
    assert db.counts() == {"cancelled": len(late), "finished": 1}


def test_it_is_read_ahead_only_by_a_worker_that_will_start_it_in_time(db):
    db.set_clock()
    db.enqueue(), (job := db.enqueue(expires_in=10))
    worker = db.worker()

    assert job not in worker.claim(1, 5)
    assert worker.claim(0, 5, {"start_within": 11}) == []
    (claim,) = worker.work(ahead=5, options={"start_within": 1})
    assert (claim.id, bool(claim.is_timed)) == (job, True)
    db.advance(11)
    assert worker.record(job, "released", idle=5) == []
    assert_expired(db, job)


def test_a_running_job_goes_on_but_is_not_retried(db):
    db.set_clock()
    good, bad = db.enqueue_many(2, expires_in=10)
    worker = db.worker()
    worker.claim()
    db.advance(11)
    db.follow_up()
    worker.record(good)

    assert worker.record(bad, "errored", idle=5, error="Error: first", wait=0) == []
    assert db.state(good) == "finished"
    assert_expired(db, bad)
    assert db.job(bad).errors[-1].error == "Error: first"


def test_a_retry_by_hand_clears_the_expiry(db):
    db.set_clock()
    job = db.enqueue(expires_in=10)
    db.advance(11)
    db.follow_up()
    db.store.retry([job])

    assert db.store.get_terms(job).expires_at is None
    assert db.worker().drain() == [job]


def test_a_failed_holder_passes_its_turn_on_when_it_expires(db):
    db.set_clock()
    holder, second = db.enqueue(order_key="a", expires_in=10), db.enqueue(order_key="a")
    failed = db.enqueue(expires_in=10)
    worker = db.worker()
    for job in worker.claim():
        worker.record(job, "gave up", error="Error")
    db.advance(11)

    assert worker.claim() == [second]
    assert_expired(db, holder)
    assert db.state(failed) == "failed"


def test_an_expired_member_counts_as_cancelled(db):
    db.set_clock()
    batch = db.batch()
    db.enqueue(batch=batch, expires_in=10)
    db.advance(11)
    db.follow_up()

    assert db.progress(batch)[1:] == (1, 0, 0, 0, 1)


@pytest.mark.parametrize("count", [1, 2])
def test_a_twin_that_has_expired_absorbs_nothing(db, count):
    db.set_clock()
    old = db.enqueue(unique_key="u", expires_in=10)
    db.advance(11)
    new, *_ = db.enqueue_many(count, unique_key="u")
    db.follow_up()

    assert_expired(db, old)
    assert db.enqueue(unique_key="u") == new
    assert db.worker().drain() == [new]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("duplicate, lasts", [({"expires_in": 6}, 10), ({"expires_in": 1}, 6), ({}, None)])
def test_a_job_that_absorbs_a_duplicate_has_the_later_of_their_expiries(db, count, duplicate, lasts):
    db.set_clock()
    twin = db.enqueue(unique_key="k", expires_in=6)
    db.advance(4)
    absorbed = (
        db.enqueue_many(2, unique_key="k", **duplicate) if count > 1 else [db.enqueue(unique_key="k", **duplicate)]
    )
    assert absorbed == [twin] * count
    db.advance((lasts or 1000) - 4.5)  # No note has been followed meanwhile.
    db.follow_up()
    assert db.state(twin) == "ready"
    db.advance(1)
    db.follow_up()
    assert db.state(twin) == ("cancelled" if lasts else "ready")
