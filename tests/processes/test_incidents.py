"""An incident, handled from the command line and with a client."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from pysqlq import PysqlqError

APP = """
@client.task(max_attempts=1)
def charge(user_id, amount=None):
    time.sleep(0.05)
    if user_id > 1:
        raise ConnectionError(user_id) if user_id % 2 else KeyError(user_id)
"""


def test_finding_measuring_and_retrying_from_the_command_line(site, db):
    site.extend_app(APP)
    ids = [db.enqueue("charge", [user_id]) for user_id in (1, 2, 3, 5)]
    site.run("supervise", "--exit-on-complete")

    def listed(*filters):
        return [
            job["id"] for job in json.loads(site.run("jobs", "list", "--json", "--database", db.url, *filters).stdout)
        ]

    assert listed("--error", "ConnectionError", "--since", "1h") == ids[2:]
    assert listed("--arg", "user_id=3") == [ids[2]]
    (stats,) = json.loads(site.run("stats", "--json").stdout)
    assert (stats["task"], stats["finished"], stats["retried"], stats["failed"]) == ("charge", 1, 0, 3)
    assert 0.05 <= min(db.job(each).run_time for each in ids) <= stats["run_time_median"] <= stats["run_time_p95"]
    assert "Retried 1 jobs." in site.run("jobs", "retry", "--error-class", "KeyError").stdout
    assert [db.state(each) for each in ids] == ["finished", "ready", "failed", "failed"]


def test_a_dead_process_is_named_and_released(site, db):
    job_id, worker = db.enqueue(), db.worker(hostname="gone", pid=7, alive_threshold=0.001)
    worker.claim()
    assert f"pysqlq processes release {worker.id}" in site.run("status").stdout
    assert [each["health"] for each in json.loads(site.run("processes", "list", "--json").stdout)] == ["dead"]
    assert "Gave up worker gone:7, and released 1 jobs." in site.run("processes", "release", str(worker.id)).stdout
    assert db.state(job_id) == "ready"


def test_a_client_filters_by_its_own_tasks_parameters_and_types(client):
    @client.task
    def charge(user_id, amount):
        pass

    with client.batch() as batch:
        (member,) = batch.add(charge.job(7, Decimal("19.99")))
    other = charge.delay(amount=7, user_id=8)

    def found(**filters):
        return [job.id for job in client.jobs(**filters)]

    assert found(args={"user_id": 7}) == found(args={"amount": Decimal("19.99")}) == found(batch=batch) == [member.id]
    assert found(since=timedelta(hours=1), args={"amount": 7}) == [other.id]
    assert found(until="1h ago") == found(since=datetime.now(UTC) + timedelta(hours=1)) == []
    assert found(since="2020-01-01 10:00:00.123 UTC", batch=batch.id) == [member.id]
    assert client.cancel(args={"user_id": 8}) == 1
    tiny = charge.delay(9, 1e-07)
    assert found(args={"amount": 1e-07}) == [tiny.id]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"args": {}}, "say which jobs"),
        ({"error": ""}, "is empty"),
        ({"args": {"ids": [1]}}, "single value"),
        ({"since": "2027-01-01"}, "with a zone"),
        ({"since": 1_800_000_000}, "how long ago"),
        ({"until": datetime(2027, 1, 1)}, "with a zone"),
        ({"batch": "7"}, "whole number"),
        ({"text": "x" * 1001}, "at most 1,000"),
    ],
)
def test_a_filter_that_could_choose_too_much_is_refused(db, client, filters, cause):
    db.enqueue()
    with pytest.raises(PysqlqError, match=cause):
        client.discard(**filters)
    assert db.counts() == {"ready": 1}
