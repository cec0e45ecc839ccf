"""Groups whose jobs have options of their own, and the keys that SQL reads from arguments."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq import Client, Limit, Rate
from pysqlq.db.connect import borrow
from pysqlq.errors import Refused
from pysqlq.store import Store
from tests.support.database import START, wait_until

KEYS = "limit_key, rate_key, key_rule"
PLACE = "queue, priority, state, run_at, due_at, unique_key, concurrency_key, concurrency_limit, meta, args"


def group(*jobs, **options):
    return json.dumps([{"task": "task", "options": options, "jobs": [{"args": "[]"} | job for job in jobs]}])


def keyed(*keys):
    return group(*({"unique_key": key} for key in keys))


def stored(db, columns, ids):
    rows = {row[0]: row[1:] for row in db.query(f"SELECT id, {columns} FROM sqlq_job_rows")}
    return [tuple(value.decode() if isinstance(value, bytes) else value for value in rows[each]) for each in ids]


def test_a_jobs_own_options_act_as_they_do_alone(db):
    db.set_clock()
    queues = [{"name": "mail", "priority": 5}, {"name": 'é"\\', "priority": 6}]
    db.store.publish({"settings": {"default_priority": 9}, "queues": queues})
    jobs = [
        {},
        {"queue": "other"},
        {"queue": "Mail"},
        {"queue": 'é"\\', "concurrency_key": "😀" * 128},
        {"queue": "null", "priority": -(2**31), "limit_key": "l" * 512, "rate_key": "7"},
        {"wait": 1.5, "priority": None, "queue": None, "run_at": None},
        {"wait": -1e3},
        {"run_at": "2027-01-15T11:00:00.25+02:00"},
        {"run_at": "2027-01-15 03:30-0530"},
        {"run_at": "2020-02-29T00:00Z"},
    ]
    for shared in (
        {"queue": "mail"},
        {"priority": 1, "concurrency_key": "c", "concurrency_limit": 2, "meta": {"a": 1}},
    ):
        for time in ({}, {"wait": 60}, {"run_at": "2028-01-01T00:00:00Z"}):
            together = db.store.enqueue_all(group(*jobs, **shared, **time))
            given = [{name: value for name, value in job.items() if value is not None} for job in jobs]
            alone = [db.enqueue(**shared | ({} if own.keys() & {"wait", "run_at"} else time) | own) for own in given]
            assert stored(db, f"{PLACE}, {KEYS}", together) == stored(db, f"{PLACE}, {KEYS}", alone)
            assert together == sorted(together)
    assert db.job(together[7]).run_at.timestamp() == START + 3600.25
    assert db.store.enqueue_all(group()) == []


def test_a_bad_job_is_refused_with_its_whole_group(db):
    bad = [
        ({"queue": ""}, '"queue" must be text'),
        ({"queue": "é" * 128}, "1 to 255 bytes"),
        ({"queue": "q" * 256}, "1 to 255 bytes"),
        ({"queue": 5}, '"queue" must be text'),
        ({"unique_key": "k" * 513}, '"unique_key" must be text of 1 to 512'),
        ({"limit_key": ["k"]}, '"limit_key" must be text'),
        ({"rate_key": "a\0"}, "NUL|batches must be"),
        ({"priority": "1"}, '"priority" must be an integer'),
        ({"priority": 1.5}, '"priority" must be an integer'),
        ({"priority": 2**31}, '"priority" must be an integer'),
        ({"wait": 10**9 + 1}, '"wait" must be a number'),
        ({"run_at": "2027-02-29T10:00:00Z"}, '"run_at" must be an ISO 8601 time'),
        ({"run_at": "2027-01-01T10:00:00"}, '"run_at" must be an ISO 8601 time'),
        ({"run_at": 5}, '"run_at" must be an ISO 8601 time'),
        ({"wait": 1, "run_at": "2027-01-01T10:00:00Z"}, "not both"),
        ({"max_attempts": 1}, 'each of "jobs"'),
        ({"Queue": "q"}, 'each of "jobs"'),
        ({"args": [1]}, 'each of "jobs"'),
        ({"args": None}, 'each of "jobs"'),
        ({"args": "{oops"}, "arguments are not valid JSON"),
        ({"args": "5"}, "arguments must be a JSON object or array"),
        ({"args": "[" * 31 + "]" * 31}, "nested more than 30 levels"),
    ]
    calls = [(json.dumps(json.loads(group({}, job)), ensure_ascii=False), message) for job, message in bad]
    calls += [(f'[{{"task": "t", "jobs": [{job}]}}]', 'each of "jobs"') for job in ('"[]"', "null", "{}", '["args"]')]
    calls += [(f'[{{"task": "t", {rest}}}]', "batches must be") for rest in ('"jobs": [], "args": []', '"jobs": {}')]
    calls += [(group(*[{}] * 10_001), "at most 10000 jobs")]
    for call, message in calls:
        with pytest.raises(Refused, match=message):
            db.store.enqueue_all(call)
    assert db.counts() == {}


def test_a_groups_arguments_are_told_from_text_that_looks_like_them(db):
    decoy = {"meta": {"a": 1, "args": ["[0]"]}}
    calls = [
        [{"task": "t", "args": ['["é"]', '[",\\"args\\":[]}]"]']}],
        [{"task": "t", "options": decoy, "args": ["[1]"]}],
        [{"task": "t", "args": ["[2]"], "options": decoy}],
        [{"task": "t", "args": ["[3]"]}, {"task": "t", "args": ["[4]"]}],
        [{"args": ["[5]"], "task": "t"}, {"task": "t", "args": ["[6]"]}],
    ]
    for groups in calls:
        ids = db.store.enqueue_all(json.dumps(groups, separators=(",", ":"), ensure_ascii=False))
        stored = [db.query("SELECT args FROM sqlq_job_rows WHERE id = :id", id=job_id)[0][0] for job_id in ids]
        assert stored == [args for each in groups for args in each["args"]]
    for rest in ('"args":["[]"],"x":[1]', '"x":1,"args":["[]"]', '"jobs":[],"args":["[]"]'):
        with pytest.raises(Refused, match="batches must be"):
            db.store.enqueue_all(f'[{{"task":"t",{rest}}}]')
    assert db.counts() == {"ready": 8}


def test_sql_reads_the_keys_that_python_computes_or_none(db):
    @Client().task(name="task", limit=Limit(key="account", group="é"), rate=Rate(5, key="host"))
    def task(account=0, *, host="h"):
        pass

    db.store.publish({"tasks": [task.definition.declaration()]})
    readable = [7, -(2**63), 2**63 - 1, "7", "null", "[1]", 'a "b" \\u0000 / ~', " ", "x" * 507]
    unreadable = [1.5, 1.0, True, None, "", "é", "\u212a", "a\0b", "a\n", "x" * 513, 2**63, [1], {"account": 1}]
    jobs = [job for value in readable for job in (task.job(value, host=value), task.job(host=value, account=value))]
    expected = [(job.options["limit_key"], job.options["rate_key"]) for job in jobs]
    jobs += [task.job(value, host=value) for value in unreadable] + [task.job()]
    expected += [(None, None)] * (len(unreadable) + 1)
    jobs += [task.job(3), task.job(host=3), task.job("x" * 509, host="x" * 508), task.job("x" * 510)]
    expected += [("é/3", None), (None, "task/3"), ("é/" + "x" * 509, None), (None, None)]

    texts = [job.encoded_args for job in jobs]
    for ids in (
        [db.store.enqueue("task", text, None) for text in texts],
        db.store.enqueue_all(json.dumps([{"task": "task", "args": texts}])),
        db.store.enqueue_all(group(*({"args": text} for text in texts))),
    ):
        assert stored(db, f"{KEYS}, args", ids) == [
            (*keys, task.definition.key_rule, text) for keys, text in zip(expected, texts, strict=True)
        ]


def test_a_given_key_wins_and_a_stale_rule_stays_stale(db):
    db.declare(limit_to=1, limit_group="g", limit_argument="a", limit_position=0, key_rule="new")
    ids = [
        db.enqueue(args=[1], **options) for options in ({"limit_key": "x"}, {"key_rule": "new"}, {"key_rule": "old"})
    ]
    ids += db.store.enqueue_all(group({"args": "[1]", "limit_key": "x"}, {"args": "[1]", "limit_key": None}))
    ids += db.store.enqueue_all(group({"args": "[1]"}, key_rule="old"))
    assert stored(db, "limit_key, key_rule", ids) == [("x", "new"), ("g/1", "new"), (None, "old")] * 2
    assert [(claim.id, claim.needs_keys) for claim in db.worker().work(idle=2)] == [(ids[0], False), (ids[1], False)]


def test_unique_keys_in_a_group_find_their_owners(db):
    waiting, deleted = db.enqueue(unique_key="old"), db.enqueue(unique_key="gone")
    db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=deleted)
    keys = ["b", None, "old", "a", "b", "gone", None, "A", "a ", "old", "gone", "é"]
    ids = db.store.enqueue_all(group(*({"args": f"[{n}]", "unique_key": key} for n, key in enumerate(keys))))
    assert [db.job(each).args for each in ids] == [[0], [1], [], [3], [0], [5], [6], [7], [8], [], [5], [11]]
    assert (ids[2], db.counts(), db.store.list_damage()) == (waiting, {"ready": 9}, {})
    assert [db.enqueue(unique_key=key) for key in keys if key] == [
        each for each, key in zip(ids, keys, strict=True) if key
    ]
    first, twin, other = db.store.enqueue_all(group({}, {}, {"unique_key": "own"}, unique_key="shared"))
    assert first == twin != other


def mark_free(db, link):
    link.run(f"UPDATE sqlq_unique_keys SET job_id = {'0' if db.dialect == 'postgres' else 'NULL'}")


def enqueue_and_commit(connection, bulk):
    store = Store(borrow(connection))
    job_id = store.enqueue_all(keyed("k", "k"))[1] if bulk else store.enqueue("task", None, '{"unique_key": "k"}')
    connection.commit()
    return job_id


def wait_for_waiters(db, count):
    waiting = {
        "postgres": "SELECT 1 FROM pg_stat_activity WHERE usename = user AND wait_event_type = 'Lock'",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE id <> CONNECTION_ID() "
        "AND (info LIKE '%INSERT INTO sqlq_unique%' OR state = 'User lock')",
    }
    wait_until(lambda: len(db.query(waiting[db.dialect])) >= count)


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("bulk", [False, True])
def test_a_key_that_is_marked_free_is_taken_over(db, bulk):
    claimed = db.enqueue(unique_key="k")
    mark_free(db, db.link)
    twin = enqueue_and_commit(db.application_connection(), bulk)
    assert claimed != twin == db.enqueue(unique_key="k")
    assert db.state(twin) == "ready"


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize(("locks_first", "waiters"), [(False, 1), (True, 3)])
def test_a_key_that_is_freed_while_producers_wait_gets_one_new_owner(db, bulk, locks_first, waiters):
    claimed, claim = db.enqueue(unique_key="k"), db.application_connection()
    if locks_first:
        borrow(claim).run("SELECT 1 FROM sqlq_unique_keys FOR UPDATE")
    else:
        mark_free(db, borrow(claim))
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(enqueue_and_commit, db.application_connection(), bulk) for _ in range(waiters)]
        wait_for_waiters(db, waiters)
        mark_free(db, borrow(claim))
        claim.commit()
    (twin,) = {each.result() for each in waiting}
    assert claimed != twin == db.enqueue(unique_key="k")
    assert db.counts() == {"ready": 2}


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_groups_that_wait_for_a_new_key_leave_exactly_one_job(db, ending):
    first = db.application_connection()
    Store(borrow(first)).enqueue_all(keyed("k"))
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(enqueue_and_commit, db.application_connection(), True) for _ in range(3)]
        if db.dialect == "mysql":  # They have given up the set-based try once two of them queue for the named lock.
            wait_until(
                lambda: len(db.query("SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'")) > 1
            )
        wait_for_waiters(db, 3)
        getattr(first, ending)()
    assert [(job_id,) for job_id in {each.result() for each in waiting}] == db.query("SELECT id FROM sqlq_jobs")


@pytest.mark.only("postgres", "mysql")
def test_an_open_group_holds_back_only_the_jobs_that_absorbed_its_duplicates(db):
    absorbing, other = db.enqueue(unique_key="k"), db.enqueue(unique_key="l")
    connection, worker = db.application_connection(), db.worker()
    ids = Store(borrow(connection)).enqueue_all(group({"unique_key": "k", "queue": "q"}, {"unique_key": "j"}))
    db.store.publish({"settings": {"default_priority": 1}, "queues": [{"name": "q", "priority": 2}]})
    neighbour = db.enqueue(unique_key="i")
    assert worker.claim() == [other, neighbour]
    connection.commit()
    assert worker.claim() == ids == [absorbing, ids[1]]


@pytest.mark.only("mysql")
def test_a_group_finds_owners_newer_than_its_snapshot_and_leaves_the_session_as_it_was(db):
    link = borrow(db.application_connection())
    session = "SELECT @@innodb_lock_wait_timeout, LAST_INSERT_ID(), count(*) >= 0 FROM sqlq_jobs"
    before = link.run(session)
    owner = db.enqueue(unique_key="k")
    assert [Store(link).enqueue_all(keyed("k", "j"))[0] for _ in range(3)] == [owner] * 3
    assert Store(link).enqueue("task", None, '{"unique_key": "k"}') == owner
    assert link.run(session) == before


@pytest.mark.only("mysql")
@pytest.mark.parametrize("mode", ["", "NO_BACKSLASH_ESCAPES", "ANSI_QUOTES"])
def test_text_is_quoted_for_the_sessions_mode(db, mode):
    link = borrow(db.application_connection(autocommit=True))
    link.run("SET sql_mode = :mode", {"mode": mode})
    for text in ("\\", "\\'; SELECT 1; -- ", "''", '"\\"', "\0\n\r\x1a", "%s %(text)s :text", "😀\\\\"):
        assert list(link.run("SELECT :text", {"text": text})) == [(text,)]
