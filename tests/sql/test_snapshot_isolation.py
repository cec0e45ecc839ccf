"""Under innodb_snapshot_isolation, MariaDB undoes a transaction that locks a row which is newer than its snapshot."""

import json
import re

import pytest

from pysqlq.db.install.survey import Survey
from pysqlq.errors import Refused

pytestmark = pytest.mark.only("mariadb")

CALLS = {
    "cancel": lambda store, made: store.cancel([made["job"]]),
    "discard": lambda store, made: store.discard([made["job"]]),
    "run_now": lambda store, made: store.run_now([made["job"]]),
    "retry": lambda store, made: store.retry([made["cancelled"]]),
    "unique": lambda store, made: store.enqueue("task", None, '{"unique_key": "key"}'),
    "unique in bulk": lambda store, made: store.enqueue_all(
        json.dumps([{"task": "task", "args": ["[]"] * 2, "options": {"unique_key": "key"}}])
    ),
    "member": lambda store, made: store.enqueue("task", None, json.dumps({"batch": made["batch"]})),
    "dependent": lambda store, made: store.enqueue("task", None, json.dumps({"after": made["job"]})),
    "signal": lambda store, made: store.signal(made["job"], "go", "1"),
    "pause": lambda store, made: store.pause("paused"),
    "resume": lambda store, made: store.resume("paused"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_under_an_old_snapshot_keeps_the_callers_transaction_and_setting(db, name):
    made = {"job": db.enqueue(), "cancelled": db.enqueue(), "batch": db.batch()}
    db.enqueue(batch=made["batch"], queue="members")
    db.query("CREATE TABLE orders (id INT)")
    connection = db.application_connection()
    cursor = connection.cursor()
    cursor.execute("SET SESSION innodb_snapshot_isolation = ON")
    cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    cursor.execute("INSERT INTO orders VALUES (1)")

    worker = db.worker(queues=["default"])
    db.store.cancel([made["cancelled"]])
    assert worker.claim() == [made["job"]]
    worker.record(made["job"], "snoozed", wait=60)
    db.enqueue(unique_key="key")
    db.enqueue(batch=made["batch"], queue="members")
    db.store.signal(made["job"], "go", "0")
    db.store.pause("paused")
    db.follow_up()

    assert CALLS[name](db.store_on(connection), made) != 0
    with pytest.raises(Refused):
        db.store_on(connection).cancel(["no id"])
    connection.commit()
    cursor.execute("SELECT @@innodb_snapshot_isolation")
    assert (cursor.fetchone(), db.query("SELECT id FROM orders")) == ((1,), [(1,)])


def test_a_server_without_the_setting_gets_routines_that_never_name_it(blank_db, monkeypatch):
    monkeypatch.setattr(Survey, "_has_snapshot_isolation", False)
    blank_db.migrate()
    bodies = blank_db.query(
        "SELECT routine_definition FROM information_schema.routines WHERE routine_schema = DATABASE()"
    )
    code = re.sub(r"/\* .*?\*/", "", "".join(body for (body,) in bodies))
    assert "sqlq_snapshot_isolation" in code and "innodb_snapshot_isolation" not in code
    assert (blank_db.store.cancel([blank_db.enqueue(unique_key="key")]), blank_db.migrate()) == (1, 0)
