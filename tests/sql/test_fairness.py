import json

import pytest


def add(db, counts, **options):
    """Returns each job's key."""
    keys = [key for key, count in counts.items() for _ in range(count)]
    jobs = [{"args": "[]"} | ({"fair_key": key} if key else {}) for key in keys]
    ids = db.store.enqueue_all(json.dumps([{"task": "task", "options": options, "jobs": jobs}]))
    return dict(zip(ids, keys, strict=True))


def claim_keys(worker, keys, size, calls):
    return "".join(keys[job] or "-" for _ in range(calls) for job in worker.claim(size))


def test_keys_take_turns_and_jobs_with_none_are_one_key(db):
    keys = add(db, {"a": 6, None: 2, "b": 1, "c": 3})

    assert claim_keys(db.worker(), keys, 1, 13) == "abc-ac-acaaa"


def test_keys_take_turns_within_one_call_and_no_thread_idles(db):
    keys = add(db, {"a": 40, "b": 2, "c": 3})
    claimed = db.worker().claim(30)

    assert len(claimed) == 30
    assert sorted(keys[job] for job in claimed[:6]) == list("aabbcc")
    assert [job for job in claimed if keys[job] == "a"] == list(keys)[:25]


def test_a_small_tenant_starts_within_one_turn(db):
    keys = add(db, {"big": 500, "huge": 500})
    worker = db.worker()
    worker.claim(7)
    keys |= add(db, {"c": 1})

    assert "c" in [keys[job] for job in worker.claim(3)]


def test_priorities_and_queue_order_come_first(db):
    low = add(db, {"a": 1, "b": 1}, priority=5)
    high = add(db, {"a": 3})
    first = add(db, {"z": 2}, queue="first")

    assert db.worker(queues=["first", "*"]).claim() == [*first, *high, *low]


def test_other_queues_keep_their_places(db):
    keys = add(db, {"a": 2}) | add(db, {None: 2}, queue="plain") | add(db, {"b": 1})
    assert claim_keys(db.worker(), keys, 5, 1).replace("-", "") == "aba"
    assert db.counts() == {"claimed": 5}


def test_a_new_worker_goes_on_where_the_last_one_stopped(db):
    keys = add(db, {"a": 3, "b": 3, "c": 3})
    served = ""
    for _ in range(6):
        worker = db.worker()
        (job,) = worker.claim(1)
        worker.record(job)
        db.store.deregister(worker.id)
        served += keys[job]

    assert served == "abcabc"


def test_a_tenant_at_its_limit_is_passed_over(db):
    for tenant, count in {"a": 300, "b": 300, "c": 1}.items():
        db.enqueue_many(count, fair_key=tenant, concurrency_key=tenant)

    assert sorted(db.store.get_terms(job).fair_key for job in db.worker().claim(10)) == ["a", "b", "c"]


def test_a_declared_key_is_read_from_the_arguments(db):
    db.declare(terms={"keys": {"fair_key": {"argument": "tenant", "position": 0}}})
    ids = [db.enqueue(args=args) for args in ([7], {"tenant": "x"}, [None])]

    assert [db.store.get_terms(job).fair_key for job in ids] == ["7", "x", None]


def test_a_negative_priority_and_an_odd_queue_have_turns_too(db):
    keys = add(db, {"a": 2, "b": 2}, priority=-1, queue='é"\\.[')

    assert claim_keys(db.worker(), keys, 1, 4) == "abab"


def test_each_lane_of_a_worker_goes_round_by_itself(db):
    keys = add(db, {"a": 3, "b": 3})
    db.enqueue_many(4, "async", fair_key="z")
    worker, served = db.worker(), ""
    for _ in range(4):
        worker.claim(1, options={"only": ["async"]})
        served += keys[worker.claim(1, options={"except": ["async"]})[0]]

    assert served == "abab"


@pytest.mark.only("postgres", "mysql")
def test_a_claim_gets_past_the_jobs_that_an_open_producer_holds(db):
    producer = db.store_on(db.application_connection())
    for number, key in enumerate("aaaab"):
        db.enqueue(unique_key=str(number), fair_key=key)
    free = db.enqueue(fair_key="a")
    for number in range(5):
        producer.enqueue("task", None, json.dumps({"unique_key": str(number)}))

    assert db.worker().claim(5) == [free]


@pytest.mark.parametrize(("new_keys", "other_queues"), [(2, 1), (299, 1), (2, 12)])
def test_new_keys_do_not_put_their_queue_behind_another(db, new_keys, other_queues):
    oldest = db.enqueue(queue="m", fair_key="z")
    younger = [db.enqueue(queue=f"{'ax'[n % 2]}{n}") for n in range(other_queues)]
    add(db, {f"new{n}": 1 for n in range(new_keys)}, queue="m")
    worker = db.worker()

    claimed = [job for _ in range(3) for job in worker.claim((new_keys + 1) // 3)]
    assert oldest in claimed and not set(younger) & set(claimed)


def test_a_queue_with_keys_does_not_pass_an_older_job_of_another(db):
    older = db.enqueue(queue="b")
    add(db, {"x": 2, "y": 2}, queue="a")

    assert db.worker().claim(1) == [older]


def test_a_claim_that_meets_a_full_limit_passes_over_no_job_among_keys(db):
    db.declare("limited", limit_to=1, limit_key="k")
    db.enqueue_many(3, "limited")
    urgent = [db.enqueue(priority=1), db.enqueue(priority=1, fair_key="tenant")]
    later = db.enqueue(priority=2)
    assert len(db.worker().claim(1)) == 1

    assert sorted(db.worker().claim(3)) == [*urgent, later]
