"""Each dialect and Python state the size limits and the defaults for themselves. Here all four get the same values."""

import json

import pytest

from pysqlq import Client, Limit, PysqlqError
from pysqlq.codec import Codec
from pysqlq.config import Settings, values
from pysqlq.config.published import published_settings
from pysqlq.errors import Refused
from pysqlq.values.records import ScheduleDefinition


def text(size):
    return "é" * (size // 2) + "x" * (size % 2)


def nested(depth):
    return [] if depth == 1 else [nested(depth - 1)]


def declare(**options):
    return Client().task(lambda key=None: None, **{"name": "task"} | options)


def key_is_kept_as_it_is(size):
    job = declare(limit=Limit(key="key", group="g")).job(text(size - 2))
    if job.options["limit_key"] != f"g/{text(size - 2)}":
        raise PysqlqError("it was replaced by its digest")


def store_schedule(db, name):
    db.store.put_schedule(ScheduleDefinition(name, "@daily", "task", None, None, None), stored=False)


def with_meta(db, size):
    # SQLite measures meta without the space after the colon.
    return db.enqueue(meta={"a": "x" * (size - (8 if db.dialect == "sqlite" else 9))})


# Each has the largest size that fits, then how SQL and Python are given a value of some size.
LIMITS = {
    "task name": (255, lambda db, n: db.enqueue(text(n)), lambda n: declare(name=text(n))),
    "queue name": (255, lambda db, n: db.enqueue(queue=text(n)), lambda n: declare(queue=text(n))),
    "paused queue": (255, lambda db, n: db.store.pause(text(n)), lambda n: values.name(text(n))),
    "schedule name": (255, lambda db, n: store_schedule(db, text(n)), lambda n: values.name(text(n))),
    "key": (512, lambda db, n: db.enqueue(limit_key=text(n)), key_is_kept_as_it_is),
    "arguments": (2**21, lambda db, n: db.enqueue(args=["x" * (n - 4)]), lambda n: Codec().encode(["x" * (n - 4)])),
    "depth": (30, lambda db, n: db.enqueue(args=nested(n)), lambda n: Codec().encode(nested(n))),
    "priority": (2**31 - 1, lambda db, n: db.enqueue(priority=n), lambda n: declare(priority=n)),
    "attempts": (2**31 - 1, lambda db, n: db.enqueue(max_attempts=n), lambda n: declare(max_attempts=n)),
    "wait": (10**9, lambda db, n: db.enqueue(wait=n), lambda n: declare(wait=n)),
    "run time": (10**9, lambda db, n: db.enqueue(max_run_time=n), lambda n: declare(max_run_time=n)),
    # Python leaves the rest to the database.
    "options": (2**18, lambda db, n: db.store.enqueue("task", None, "{}".center(n)), None),
    "depth of options": (16, lambda db, n: db.enqueue(meta={"a": nested(n - 2)}), None),
    "meta": (8192, with_meta, None),
    "ids": (10_000, lambda db, n: db.store.retry(list(range(1, n + 1))), None),
    "claims": (10_000, lambda db, n: db.worker().claim(n), None),
    "group": (10_000, lambda db, n: db.store.enqueue_all(json.dumps([{"task": "t", "args": ["[]"] * n}])), None),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_the_same_everywhere_and_its_refusal_states_it(db, name):
    largest, in_sql, in_python = LIMITS[name]
    in_sql(db, largest)
    with pytest.raises(Refused, match=rf"\b{largest}\b"):
        in_sql(db, largest + 1)
    if in_python:
        in_python(largest)
        with pytest.raises(PysqlqError):
            in_python(largest + 1)


def test_the_defaults_are_the_same_everywhere(db):
    in_python = published_settings(Settings(file="pysqlq.toml"), ())["settings"]
    assert in_python.pop("default_concurrency_control_period") is None
    stored = f"SELECT {', '.join(in_python)} FROM sqlq_settings"
    db.store.publish({"settings": {"default_queue_name": "other", "max_attempts": 1, "destroy_failed_jobs": True}})
    changed = db.query(stored)
    db.store.publish({"settings": {}})
    (row,) = db.query(stored)
    assert [value.decode() if isinstance(value, bytes) else value for value in row] == list(in_python.values())
    assert changed != [row]

    db.worker()
    intervals = db.query("SELECT heartbeat_interval, alive_threshold FROM sqlq_processes")
    assert intervals == [(Settings().process_heartbeat_interval, Settings().process_alive_threshold)]
