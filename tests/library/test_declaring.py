"""The kinds of task, and their rules, run through work_off()."""

import functools
import sys
import types
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from pysqlq import Client, ConfigError, EnqueueError, Limit, PysqlqError, Rate, Snooze, current_job


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "taken"}, 'two tasks are named "taken"'),
        ({"name": "pysqlq.command"}, "reserved"),
        ({"max_atempts": 1}, 'did you mean "max_attempts"'),
        ({"retry_on": "ValueError"}, "exception class"),
        ({"limit": 2}, "must be a Limit"),
        ({"limit": Limit(key="acount")}, 'did you mean "account"'),
        ({"run_at": datetime(2030, 1, 1)}, "time zone"),
    ],
)
def test_a_bad_declaration_fails_at_import(options, message):
    client = Client()
    client.task(lambda: None, name="taken")
    with pytest.raises(ConfigError, match=message):
        client.task(**options)(lambda account: None)


@pytest.mark.parametrize(
    "make", [lambda: Limit(0), lambda: Limit(key=5), lambda: Rate(1, per=0), lambda: Client(nope=1)]
)
def test_bad_values_are_refused(make):
    with pytest.raises(ConfigError):
        make()


def test_methods_are_tasks_and_their_object_is_loaded_fresh(client):
    @dataclass
    class Device:
        id: int
        name: str

        @client.task
        def deliver(self, text):
            return f"{self.name}: {text}"

        @client.handle_asynchronously(priority=3)
        def reboot(self):
            return self.name

    devices = {1: Device(1, "old"), 2: Device(2, "doomed")}
    client.register_type(Device, load=devices.get)
    jobs = [devices[1].deliver.delay("hi"), devices[1].reboot(), devices[2].deliver.using(priority=9).delay("x")]
    assert (devices[1].deliver("now"), devices[1].reboot.without_delay()) == ("old: now", "old")
    devices[1] = Device(1, "new")
    del devices[2]
    client.work_off(raise_errors=False)
    assert [job.wait() for job in jobs[:2]] == ["new: hi", "new"]
    gone = client.get(jobs[2].id)
    assert (gone.state, gone.attempts) == ("failed", 1)
    assert "Device that was stored by its id no longer exists" in gone.error


def test_delay_works_on_opened_classes_and_modules_only(client):
    @client.allow_delay
    class User:
        id = 1

        def greet(self, word):
            return f"{word}, user"

        @classmethod
        def count(cls):
            return cls.__name__

        def _private(self):
            pass

    class Admin(User):
        def greet(self, word):
            return f"{word}, admin"

    reports = types.ModuleType("reports")
    exec("from os.path import expanduser\ndef build(year): return year", reports.__dict__)
    client.allow_delay(reports)
    client.register_type(User, load=lambda _: Admin())
    jobs = [
        client.delay(Admin(), priority=1).greet("hi"),
        client.delay(User).count(),
        client.delay(reports).build(2027),
    ]
    client.work_off()
    assert [job.wait() for job in jobs] == ["hi, admin", "User", 2027]
    for target, name in ((User(), "_private"), (reports, "expanduser"), ("text", "upper")):
        with pytest.raises(EnqueueError, match="allow_delay"):
            getattr(client.delay(target), name)


def test_an_opened_class_keeps_the_static_tasks_that_it_had(client):
    @client.allow_delay
    class Reports:
        @staticmethod
        @client.task(queue="reports")
        def build(year):
            return year

    jobs = [Reports.build.delay(1), client.delay(Reports).build(2), client.delay(Reports(), priority=1).build(3)]
    client.work_off()
    assert [(job.wait(), client.get(job.id).queue) for job in jobs] == [(year, "reports") for year in (1, 2, 3)]


def test_a_dataclass_gives_its_own_rules_and_hooks(client):
    events = []

    @client.task
    @dataclass
    class Newsletter:
        text: str
        error: str = "a field, not a hook"
        max_attempts = 2

        def queue(self):
            return f"mail_{self.text}"

        def retry_in(self, attempt, error):
            return len(self.text) * 100

        def enqueue(self, job):
            events.append(f"enqueue {self.text}")

        def before(self, job):
            self.prepared = job.attempt

        def failure(self, job, error):
            events.append(f"failure {error}")

        def perform(self):
            raise ValueError(self.prepared)

    (job_id,) = client.enqueue_all([Newsletter("abc")])
    client.work_off(raise_errors=False)
    job = client.get(job_id)
    assert (job.queue, job.args["text"], round(job.run_at.timestamp() - job.errors[0].at.timestamp())) == (
        "mail_abc",
        "abc",
        300,
    )
    client.work_off(future=True, raise_errors=False)
    assert (client.get(job_id).state, events) == ("failed", ["enqueue abc", "failure 2"])


def test_async_tasks_are_awaited_even_behind_a_plain_decorator(client):
    async def double(n):
        return 2 * n, current_job().attempt

    wrapped = functools.wraps(double)(lambda n: double(n))
    jobs = [client.task(double).delay(1), client.task(wrapped, name="wrapped").delay(2)]
    client.work_off()
    assert [job.wait() for job in jobs] == [(2, 1), (4, 1)]


@pytest.mark.parametrize(
    ("options", "error", "state", "attempts", "wait"),
    [
        ({}, KeyError(), "scheduled", 1, 6),
        ({"retry_in": timedelta(minutes=1)}, KeyError(), "scheduled", 1, 60),
        ({"retry_in": lambda attempt, error: attempt * error.args[0]}, KeyError(40), "scheduled", 1, 40),
        ({"retry_in": lambda *_: datetime.now(UTC) + timedelta(hours=1)}, KeyError(), "scheduled", 1, 3600),
        ({"retry_in": lambda *_: 1 / 0}, KeyError(), "scheduled", 1, 6),
        ({"retry_in": lambda *_: float("nan")}, KeyError(), "scheduled", 1, 6),
        ({"retry_on": LookupError}, KeyError(), "scheduled", 1, 6),
        ({"retry_on": OSError}, KeyError(), "failed", 1, None),
        ({"max_attempts": 1}, Snooze(30), "scheduled", 0, 30),
        ({"discard_on": (OSError, KeyError)}, KeyError(), None, None, None),
        ({"max_attempts": 1, "destroy_failed_jobs": True}, KeyError(), None, None, None),
    ],
)
def test_retry_rules(db, client, options, error, state, attempts, wait):
    @client.task(**options)
    def fail():
        raise error

    job_id = fail.delay().id
    db.set_clock(int(datetime.now(UTC).timestamp()) + 5)
    started = datetime.fromtimestamp(db.now, UTC)
    client.work_off(raise_errors=False, connection=db.link)
    job = db.job(job_id)
    assert (job and job.state, job and job.attempts) == (state, attempts)
    if wait:
        assert (job.run_at - started).total_seconds() == pytest.approx(wait, abs=0.5)


def test_current_job(client):
    @client.task(queue="q")
    def introspect():
        job = current_job()
        job.raise_if_stop_requested()
        return job.id, job.queue, job.attempt, job.meta, job.run_at, job.stop_requested

    when = datetime(2020, 1, 1, tzinfo=UTC)
    job = introspect.using(meta={"a": 1}, run_at=when).delay()
    client.work_off()
    assert job.wait() == (job.id, "q", 1, {"a": 1}, when, False)
    with pytest.raises(PysqlqError, match="outside a job"):
        current_job()


UNRESOLVED_ANNOTATIONS = """
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pysqlq import Client, Limit

if TYPE_CHECKING:
    from nowhere import Account

def shard(account: Account) -> Account:
    return f"shard {account}"

def chore(account: Account): ...

client = Client(recurring={"chore": {"command": "__main__:chore", "args": [1], "schedule": "every day"}})

@client.task(queue=shard, limit=Limit(key=shard))
def plain(account: Account) -> list[Account]:
    return account

@client.task
@dataclass
class Record:
    account: Account

    def perform(self) -> Account:
        return self.account

@client.allow_delay
@dataclass
class Device:
    id: Account

    @client.task
    def method(self, account: Account):
        return account

    def opened(self, account: Account):
        return account

client.register_type(Device, load=Device)
jobs = [plain.delay(1), client.enqueue(Record(2)), Device(7).method.delay(3), client.delay(Device(7)).opened(4)]
client.work_off()
assert [job.wait() for job in jobs] == [1, 2, 3, 4]
"""


def test_annotations_need_not_resolve_at_run_time(local_site):
    # Before Python 3.14, it takes this import to put off evaluating them.
    opening = "from __future__ import annotations" if sys.version_info < (3, 14) else ""
    local_site.write("annotated.py", opening + UNRESOLVED_ANNOTATIONS)
    run = local_site.launch([sys.executable, "annotated.py"])
    assert run.wait() == 0, run.log
