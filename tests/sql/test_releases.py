"""Two releases of an application on one database."""

import pytest

from pysqlq.errors import Refused


def release(fingerprint, **rules):
    return {"fingerprint": fingerprint, "tasks": [{"name": "task", **rules}]}


def supervise(db, declarations):
    db.store.publish(declarations | {"starting": True})
    return db.worker(kind="supervisor", fingerprint=declarations.get("fingerprint"))


def limit(db):
    return db.query("SELECT limit_to FROM sqlq_tasks WHERE name = 'task'")[0][0]


def max_attempts(db):
    return db.query("SELECT max_attempts FROM sqlq_settings")[0][0]


def test_an_old_release_that_restarts_changes_nothing_until_the_new_one_is_gone(db):
    old = supervise(db, release("old"))
    db.store.publish(release("new", limit_to=1))
    db.store.deregister(old.id)
    supervise(db, release("old"))
    assert limit(db) == 1
    new = supervise(db, release("new", limit_to=1))
    db.store.publish(release("old"))
    db.declare()
    assert (limit(db), db.store.list_overruled("old")) == (1, ['the task "task"'])
    db.store.deregister(new.id)
    assert (limit(db), db.store.list_overruled("old")) == (None, [])


def test_a_release_that_never_starts_is_given_up_after_half_an_hour(db):
    db.set_clock()
    old = supervise(db, release("old", limit_to=5))
    db.store.publish(release("new", limit_to=1))
    for seconds, expected in ((1799, 1), (2, 5)):
        db.advance(seconds)
        db.store.prune(old.id)
        assert limit(db) == expected


def test_two_applications_keep_their_own_tasks(db):
    supervise(db, release("shop", limit_to=1))
    supervise(db, {"fingerprint": "blog", "tasks": [{"name": "other", "limit_to": 2}]})
    db.store.publish({"tasks": [{"name": name, "limit_to": 9} for name in ("task", "other", "third")]})
    assert db.query("SELECT limit_to FROM sqlq_tasks ORDER BY name") == [(2,), (1,), (9,)]


def test_old_releases_are_forgotten_unless_they_run(db):
    supervise(db, release("running", limit_to=99))
    for number in range(1, 54):
        db.store.publish(release(f"release {number}", limit_to=number))
    assert db.query("SELECT count(*) FROM sqlq_declarations WHERE subject = 'task'") == [(51,)]
    assert db.store.list_overruled("running") == ['the task "task"']


def test_only_the_app_that_gave_a_setting_in_code_takes_it_back_by_leaving_it_out(db):
    db.store.publish(
        {"fingerprint": "1", "app": "shop", "settings": {"default_priority": 4}, "overrides": {"max_attempts": 1}}
    )
    db.store.publish({"fingerprint": "2", "app": "blog"})
    db.store.publish({"fingerprint": "3"})
    assert max_attempts(db) == 1
    db.store.publish({"fingerprint": "4", "app": "shop"})
    assert db.query("SELECT max_attempts, default_priority FROM sqlq_settings") == [(25, 4)]


def test_a_backlog_gets_the_keys_of_a_changed_rule(db):
    db.declare(limit_to=1, key_rule="by user")
    running, *backlog = [db.enqueue(limit_key=f"user {number // 2}") for number in range(4)]
    worker = db.worker()
    assert worker.claim(1) == [running]
    db.declare(limit_to=1, key_rule="by account")
    backlog.append(db.enqueue(limit_key="user 9", key_rule="by user"))
    claims = worker.work([{"id": running, "outcome": "finished"}], idle=9)
    assert [(claim.id, bool(claim.needs_keys)) for claim in claims] == [(job_id, True) for job_id in backlog]
    keyed = [{"id": job_id, "outcome": "keyed", "limit_key": "account", "key_rule": "by account"} for job_id in backlog]
    assert [(claim.id, bool(claim.needs_keys)) for claim in worker.work(keyed, idle=9)] == [(backlog[0], False)]


def test_a_waiter_whose_key_moves_elsewhere_strands_nobody(db):
    db.declare(limit_to=1, key_rule="old")
    db.declare("steady", limit_to=1, limit_key="shared")
    holder, first = db.enqueue_many(2, "steady")
    moving, last = db.enqueue(limit_key="shared"), db.enqueue("steady")
    worker = db.worker()
    assert worker.claim() == [holder]
    db.declare(limit_to=1, key_rule="new")
    claimed = worker.record(holder, idle=9)
    assert claimed[0] == first
    assert claimed[1:] + worker.record(first, idle=9) + worker.claim() == [moving, last]


@pytest.mark.parametrize("answer", [{"limit_key": "user 1", "key_rule": "by user"}, {}])
def test_keys_from_another_release_are_not_taken(db, answer):
    db.declare(limit_to=1, key_rule="by account")
    job_id = db.enqueue()
    old = db.worker()
    old.claim()
    assert old.record(job_id, "keyed", idle=1, **answer) == []
    assert (db.state(job_id), "another release" in db.job(job_id).error) == ("scheduled", True)


def test_a_worker_leaves_a_task_that_it_does_not_know_to_one_that_may(db):
    db.declare("fresh")
    old, new = db.worker(), db.worker()
    db.worker(queues=["elsewhere"])
    first, second = db.enqueue_many(2, "fresh")
    assert old.claim(1) == [first]
    assert old.record(first, "unknown", idle=5) == []
    assert db.store.peek(old.id) != 0
    known = db.enqueue()
    assert (old.claim(), new.claim(1)) == ([known], [first])

    db.store.deregister(new.id)
    assert old.claim() == [first, second]
    old.record(first, "unknown")
    assert db.state(first) == "scheduled"


@pytest.mark.parametrize("queues", [1, 3, 12])
def test_a_claim_can_choose_its_tasks(db, queues):
    jobs = {name: [db.enqueue(name, queue=f"q{n % queues}") for n in range(12)] for name in ("é", "b", "B")}
    worker = db.worker()
    assert worker.claim(150, options={"except": ["é", "b"]}) == jobs["B"]
    assert worker.claim(options={"only": []}) == []
    assert db.store.peek(worker.id, '{"only": ["B"]}') != 0
    assert worker.claim(5, options={"only": ["b", "none"]}) == jobs["b"][:5]
    with pytest.raises(Refused, match="options must be"):
        worker.claim(options={"only": "b"})


def test_a_claim_and_a_verdict_follow_the_rules_in_force(db):
    db.store.publish({"settings": {"max_attempts": 2}})
    job_id, worker = db.enqueue(), db.worker()
    assert [claim.max_attempts for claim in worker.work(idle=1)] == [2]
    assert db.store.judge_error(worker.id, job_id) == "retry"
    db.declare(max_attempts=1)
    assert db.store.judge_error(worker.id, job_id) == "last"
    assert worker.record(job_id, "will retry", wait=0, idle=1) == [job_id]
    db.store.cancel([job_id])
    assert db.store.judge_error(worker.id, job_id) == "void"
    worker.record(job_id, "gave up")
    assert (db.state(job_id), db.job(job_id).attempts) == ("failed", 2)
