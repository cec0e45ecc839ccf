import json

import pytest

from pysqlq.db.connect import borrow
from pysqlq.errors import Refused
from pysqlq.store import Store
from tests.support.database import START

DEEP = "[" * 30 + "1" + "]" * 30


def test_the_documented_statement_enqueues(db):
    values = """('send_mail', '{"to": "a@example.com"}', '{"queue": "mail", "wait": 60}')"""
    cursor = db.application_connection(autocommit=True).cursor()
    cursor.execute(f"INSERT INTO sqlq_enqueue VALUES {values}" if db.kind == "sqlite" else f"CALL sqlq_enqueue{values}")
    (row,) = db.query("SELECT id, task, queue, state, priority, attempts, args FROM sqlq_jobs")
    assert row[1:] == ("send_mail", "mail", "scheduled", 0, 0, '{"to": "a@example.com"}')
    if db.kind != "sqlite":
        assert (cursor.description[0][0], list(cursor.fetchall())) == ("id", [(row[0],)])


@pytest.mark.parametrize("nothing", [None, "[]", "null", "{}", '{"queue": null, "wait": null, "meta": null}'])
def test_empty_options_mean_defaults(db, nothing):
    job = db.job(db.store.enqueue("task", None, nothing))
    assert (job.queue, job.priority, job.state, job.args, job.meta) == ("default", 0, "ready", [], {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('{"qeue": "a"}', 'unknown option "qeue"'),
        ('{"Queue": "a"}', 'unknown option "Queue"'),
        ('{"queue ": "a"}', 'unknown option "queue "'),
        ('{"nope": null}', 'unknown option "nope"'),
        ('{"queue": 5}', '"queue" must be text'),
        ('{"queue": ""}', '"queue" must be text'),
        (json.dumps({"queue": "é" * 128}), "1 to 255 bytes"),
        (json.dumps({"unique_key": "k" * 513}), '"unique_key" must be text of 1 to 512'),
        ('{"concurrency_key": 7}', '"concurrency_key" must be text'),
        ('{"priority": "1"}', '"priority" must be an integer'),
        ('{"priority": 1.5}', '"priority" must be an integer'),
        ('{"priority": true}', '"priority" must be an integer'),
        ('{"priority": 2147483648}', '"priority" must be an integer'),
        ('{"max_attempts": 0}', '"max_attempts" must be an integer'),
        ('{"max_run_time": 0}', '"max_run_time" must be a number'),
        ('{"wait": "60"}', '"wait" must be a number'),
        ('{"wait": 1e30}', '"wait" must be a number'),
        ('{"run_at": "2027-01-01T10:00:00"}', '"run_at" must be an ISO 8601 time'),
        ('{"run_at": "2027-02-31T10:00:00Z"}', '"run_at" must be an ISO 8601 time'),
        ('{"run_at": "2027-01-01T24:00:00Z"}', '"run_at" must be an ISO 8601 time'),
        ('{"run_at": "2027-01-01T10:00:00Z\\n"}', '"run_at" must be an ISO 8601 time'),
        ('{"run_at": 5}', '"run_at" must be an ISO 8601 time'),
        ('{"expires_at": "9999-12-31T00:00:00Z"}', "in the years 1000 to 8999"),
        ('{"wait": 1, "run_at": "2027-01-01T10:00:00Z"}', "not both"),
        ('{"concurrency_limit": 2}', 'needs a "concurrency_key"'),
        ('{"meta": [1]}', '"meta" must be a JSON object'),
        (json.dumps({"meta": {"a": "x" * 9000}}), '"meta" must be a JSON object of at most 8192'),
        ('{"queue": "a\\u0000"}', "NUL"),
        ("{queue: 1}", "options are not valid JSON"),
        ("", "options are not valid JSON"),
        ("[1]", "options must be a JSON object"),
        ("5", "options must be a JSON object"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_option_is_named(db, options, message):
    with pytest.raises(Refused, match=message):
        db.store.enqueue("task", None, options)
    assert db.counts() == {}


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize(
    ("task", "args", "message"),
    [
        ("", "[]", "task name"),
        ("t" * 256, "[]", "task name"),
        ("task", "{oops", "arguments are not valid JSON"),
        ("task", "[NaN]", "arguments are not valid JSON"),
        ("task", '"text"', "arguments must be a JSON object or array"),
        ("task", json.dumps(["x" * 2**21]), "larger than 2097152 bytes"),
        ("task", DEEP, "nested more than 30 levels"),
        ("task", "[" * 50000 + "]" * 50000, "nested more than 30 levels"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_arguments_are_refused(db, bulk, task, args, message):
    if db.dialect == "mysql":
        db.query("SET sql_mode = ''")
    batches = json.dumps([{"task": "good", "args": ["[]"]}, {"task": task, "args": ["[1]", args]}])
    with pytest.raises(Refused, match=message):
        db.store.enqueue_all(batches) if bulk else db.store.enqueue(task, args, None)
    assert db.counts() == {}


@pytest.mark.parametrize(
    "args",
    [
        DEEP[1:-1],
        json.dumps(["x" * (2**21 - 4)]),
        '{"z": 123456789012345678901234567890, "a": [1.0, 1e22, "\\u0000 \\\\ \' \\" 😀 \\ud83d\\ude00"]}',
    ],
    ids=["deepest", "largest", "odd"],
)
def test_arguments_reach_the_worker_byte_for_byte(db, args):
    db.store.enqueue("task", args, None)
    db.store.enqueue_all(json.dumps([{"task": "task", "args": [args, args]}]))
    assert [claim.args for claim in db.worker().work(idle=5)] == [args] * 3


def test_names_are_text_and_nothing_else(db):
    name = "x'); DROP TABLE sqlq_job_rows; -- 😀 \\ %s :id "
    db.enqueue(name, queue=name, unique_key=name, concurrency_key=name, meta={name: name})
    (claim,) = db.worker(queues=[name]).work(idle=1)
    assert (claim.task, claim.queue, json.loads(claim.meta)) == (name, name, {name: name})


@pytest.mark.parametrize(
    "text",
    ["2027-01-15T09:00:00Z", "2027-01-15T11:00:00+02:00", "2027-01-15 03:30-0530", "2027-01-15T10:00:00.000000000+01"],
)
def test_run_at_honours_its_offset(db, text):
    assert db.job(db.enqueue(run_at=text)).run_at.timestamp() == START + 3600


def test_defaults_come_from_the_task_then_the_queue_then_the_settings(db):
    db.set_clock()
    db.store.publish(
        {
            "settings": {"default_queue_name": "main", "default_priority": 9},
            "queues": [{"name": "mail", "priority": 5}],
            "tasks": [
                {"name": "mails", "queue": "mail", "wait": 30},
                {"name": "urgent", "queue": "mail", "priority": -1, "run_at_epoch": START + 7},
            ],
        }
    )
    jobs = [db.enqueue("other"), db.enqueue("mails"), db.enqueue("urgent"), db.enqueue("urgent", priority=2, wait=0)]
    assert [(job.queue, job.priority, job.run_at.timestamp() - START) for job in map(db.job, jobs)] == [
        ("main", 9, 0),
        ("mail", 5, 30),
        ("mail", -1, 7),
        ("mail", 2, 0),
    ]


def test_publishing_keeps_the_tasks_of_another_release(db):
    db.declare("old", queue="kept")
    db.declare("new")
    assert db.job(db.enqueue("old")).queue == "kept"


@pytest.mark.parametrize("options", [None, '{"unique_key": "k"}'])
def test_enqueue_joins_the_callers_transaction(db, options):
    connection = db.application_connection()
    producer = Store(borrow(connection))
    producer.enqueue("task", None, options)
    producer.enqueue_all('[{"task": "task", "args": ["[]", "[]"]}]')
    connection.rollback()
    assert db.counts() == {}

    worker = db.worker()
    job_id = producer.enqueue("task", None, options)
    assert db.store.peek(worker.id) is None
    connection.commit()
    assert worker.claim() == [job_id]


def test_bulk_ids_follow_the_order_given(db):
    batches = [
        {"task": "a", "args": ["[0]", "[1]"]},
        {"task": "b", "args": []},
        {"task": "c", "args": ["[2]", "[9]"], "options": {"unique_key": "k"}},
        {"task": "d", "args": ["[3]"], "options": None},
    ]
    ids = db.store.enqueue_all(json.dumps(batches))
    assert [db.job(job_id).args for job_id in ids] == [[0], [1], [2], [2], [3]]
    assert db.store.enqueue_all("[]") == []


@pytest.mark.parametrize(
    "batches",
    [
        "{}",
        "nope",
        "[1]",
        '[{"task": "a"}]',
        '[{"task": "a", "args": [], "queue": "q"}]',
        '[{"task": "a", "args": [[1]]}]',
    ],
)
def test_a_misshapen_bulk_call_is_refused(db, batches):
    with pytest.raises(Refused, match='"args"'):
        db.store.enqueue_all(batches)


@pytest.mark.only("mysql")
@pytest.mark.parametrize(
    "call", ["enqueue('t', NULL, NULL)", """enqueue_all('[{"task": "t", "args": ["[]", "[]"]}]')"""]
)
def test_last_insert_id_is_left_alone(db, call):
    db.query("CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 987654")
    db.link.run_script(f"INSERT INTO orders VALUES (); CALL sqlq_{call}")
    assert db.query("SELECT LAST_INSERT_ID()") == [(987654,)]


@pytest.mark.only("postgres")
def test_add_job_takes_text_json_and_jsonb(db):
    for args in ("'[1]'", "json_build_array(n)", "jsonb_build_array(n)"):
        for options in ("", ", NULL", ", '{}'", ", '{}'::json", ", '{}'::jsonb"):
            db.query(f"SELECT sqlq_add_job('task', {args}{options}) FROM generate_series(1, 2) n")
    assert db.counts() == {"ready": 30}


def test_ids_above_32_bits_and_time_zones_change_nothing(db):
    db.link.run_script(
        {
            "postgres": "SELECT setval('sqlq_job_rows_id_seq', 5000000000); SET timezone = 'Asia/Kolkata'",
            "mysql": "ALTER TABLE sqlq_job_rows AUTO_INCREMENT = 5000000000; SET time_zone = '+05:30'",
            "sqlite": "INSERT INTO sqlite_sequence VALUES ('sqlq_job_rows', 5000000000);",
        }[db.dialect]
    )
    db.set_clock()
    job_id = db.enqueue(run_at="2027-01-15T08:00:10Z", concurrency_key="k", unique_key="u")
    assert job_id >= 5_000_000_000
    assert db.store.dispatch(10) == 0
    db.advance(10)
    assert db.store.dispatch(10) == 1
    worker = db.worker()
    assert [(claim.id, claim.run_at) for claim in worker.work(idle=1)] == [(job_id, START + 10)]
    worker.record(job_id)
    assert db.job(job_id).finished_at.timestamp() == START + 10


@pytest.mark.only("postgres")
def test_serializable_producers_do_not_abort_each_other(db):
    first, second = db.application_connection(), db.application_connection()
    for connection in (first, second):
        connection.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
    for connection in (first, second, first, second):
        connection.execute("CALL sqlq_enqueue('task', NULL, NULL)")
    first.commit()
    second.commit()
    assert db.counts() == {"ready": 4}
