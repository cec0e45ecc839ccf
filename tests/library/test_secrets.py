"""Neither logs nor pysqlq's own errors quote a job's arguments."""

import functools
import traceback
from dataclasses import dataclass

import pytest

from pysqlq import Client, EnqueueError

SECRET = "hunter2"


@dataclass
class Token:
    id: str


@pytest.mark.only("sqlite")
def test_arguments_that_cannot_be_read_stay_out_of_the_log(db, client, caplog):
    client.task(lambda value: None, name="task")
    client.register_type(Token, load={}.__getitem__)
    tags = [(name, SECRET) for name in ("date", "datetime", "decimal", "uuid", "bytes", "int", "dict", "Token")]
    tags += [("datetime", f"2027-01-01T00:00:00+00:00[{SECRET}]"), ("timedelta", [SECRET])]
    ids = [db.enqueue("task", [{"$type": name, "value": value}]) for name, value in tags]
    client.work_off(raise_errors=False)
    assert caplog.text.count("failed for good") == len(tags) and SECRET not in caplog.text
    for job_id, (name, _) in zip(ids, tags, strict=True):
        assert name in db.job(job_id).error.partition("\n")[0]


@pytest.mark.parametrize("given", [Token(SECRET), ("task", [SECRET]), functools.partial(print, SECRET)], ids=range(3))
def test_what_is_not_a_job_is_named_by_its_type(given):
    for enqueue in (Client().enqueue, lambda job: Client().enqueue_all([job])):
        with pytest.raises(EnqueueError, match=f"a {type(given).__name__}") as caught:
            enqueue(given)
        assert SECRET not in str(caught.value)


@pytest.mark.only("postgres")
def test_the_traceback_of_a_failed_enqueue_leaves_out_the_row(db, client):
    connection = db.application_connection()
    connection.execute("ALTER TABLE sqlq_job_rows ADD CONSTRAINT closed CHECK (false)")
    with pytest.raises(EnqueueError, match='violates check constraint "closed"') as caught:
        client.enqueue("task", [SECRET], connection=connection)
    connection.rollback()
    assert SECRET not in "".join(traceback.format_exception(caught.value))
