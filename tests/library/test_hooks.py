import asyncio
from contextvars import ContextVar
from dataclasses import dataclass

import pytest

from pysqlq import Client, ConfigError, Snooze
from pysqlq.tasks.hooks import EVENTS


@pytest.fixture
def divide(client):
    return client.task(lambda n: 1 / n, name="divide", max_attempts=2, retry_in=0)


@pytest.fixture
def events(client):
    seen = []
    for event in EVENTS:
        client.on(event)(lambda *_, event=event: seen.append(event))

    @client.around
    def bracket(job):
        seen.append("(")
        try:
            yield
        except ZeroDivisionError:
            seen.append("rollback")
        seen.append(")")

    return seen


def test_hooks_run_in_order(client, divide, events):
    divide.on("success")(lambda job: events.append(job.result))
    divide.delay(2)
    client.work_off()
    assert events == ["enqueue", "(", "before", "success", 0.5, "after", ")"]


def test_failure_fires_once_and_an_around_hook_cannot_hide_the_error(client, divide, events):
    job = divide.delay(0)
    client.work_off(raise_errors=False)
    assert " ".join(events) == "enqueue ( before error after rollback ) ( before error failure after rollback )"
    assert client.get(job.id).state == "failed"


def test_hooks_that_raise_are_reported_and_lose_no_outcome(client, divide):
    reported = []
    client.on_thread_error(reported.append)
    for event in set(EVENTS) - {"before"}:
        divide.on(event)(lambda *_: [][0])
    good, bad = divide.delay(1), divide.delay(0)
    client.work_off(raise_errors=False)
    assert good.wait() == 1
    assert client.get(bad.id).error.startswith("ZeroDivisionError")
    assert [type(error) for error in reported] == [IndexError] * 9


def as_async(function):
    async def call(*args):
        await asyncio.sleep(0)
        return function(*args)

    return call


def as_plain(function):
    return function


@pytest.mark.parametrize("hook_form", [as_plain, as_async])
@pytest.mark.parametrize("task_form", [as_plain, as_async])
def test_a_before_hook_that_raises_ends_the_attempt_as_the_job_would(db, client, events, task_form, hook_form):
    errors = {"refused": PermissionError("no"), "gone": KeyError(), "early": Snooze(600)}
    rules = {"max_attempts": 2, "retry_in": 0, "discard_on": KeyError}
    task = client.task(task_form(lambda name: events.append(name)), name="guarded", **rules)

    def guard(job):
        raise errors[job.args[0]]

    task.on("before")(hook_form(guard))
    task.on("before")(lambda job: events.append("past the guard"))
    client.on_thread_error(events.append)
    refused = task.delay("refused")
    client.work_off(raise_errors=False)
    assert " ".join(events) == "enqueue ( before error after ( before error failure after"
    assert db.state(refused.id) == "failed" and db.job(refused.id).error.startswith("PermissionError: no")
    gone, early = task.delay("gone"), task.delay("early")
    client.work_off()
    assert (db.state(gone.id), db.state(early.id), db.job(early.id).attempts) == (None, "scheduled", 0)
    assert not {*errors, "past the guard", "success"} & set(events)


@pytest.mark.any_database
@pytest.mark.parametrize("way", ["work_off", "awork_off", "inline"])
@pytest.mark.parametrize("task_form", [as_plain, as_async])
def test_a_job_and_its_hooks_see_the_variables_that_an_async_before_hook_sets(client, task_form, way):
    client, tenant, seen = Client(delay_jobs=False) if way == "inline" else client, ContextVar("tenant"), []
    task = client.task(task_form(lambda name: seen.append(tenant.get(None))), name="task", discard_on=KeyError)
    task.on("error")(lambda job, error: seen.append(f"error for {tenant.get(None)}"))

    @client.on("before")
    async def choose_tenant(job):
        if name := job.args[0]:
            tenant.set(name)
        if name == "barred":
            raise KeyError(name)

    task.delay("acme"), task.delay(None)
    if way == "inline":
        with pytest.raises(KeyError):
            task.delay("barred")
    else:
        task.delay("barred")
        client.work_off() if way == "work_off" else asyncio.run(client.awork_off())
    assert (seen, tenant.get(None)) == (["acme", None, "error for barred"], None)


GUARDED = """
from contextvars import ContextVar

tenant = ContextVar("tenant", default=None)

@client.on("before")
async def admit(job):
    if job.args[0] == "barred":
        raise PermissionError
    if job.args[0]:
        tenant.set(job.args[0])

@client.task(max_attempts=1)
def in_thread(name):
    return tenant.get()

@client.task(max_attempts=1)
async def on_loop(name):
    return tenant.get()
"""


@pytest.mark.any_database
@pytest.mark.no_dispatcher
def test_a_before_hook_guards_and_prepares_jobs_in_a_worker(site, db):
    site.extend_app(GUARDED)
    site.configure(workers=[{"threads": 1}])
    ids = [db.enqueue(task, [name]) for task in ("in_thread", "on_loop") for name in ("acme", None, "barred")]
    site.work_off()
    endings = [(job.state, job.result) for job in map(db.job, ids)]
    assert endings == [("finished", "acme"), ("finished", None), ("failed", None)] * 2


@pytest.mark.parametrize("when", ["entering", "leaving"])
def test_an_around_hook_that_raises_fails_the_attempt(client, divide, when):
    @divide.around
    def transaction(job):
        if when == "leaving":
            yield
        raise OSError("could not commit")

    job = divide.delay(1)
    client.work_off(raise_errors=False)
    assert [error.error.splitlines()[0] for error in client.get(job.id).errors] == ["OSError: could not commit"] * 2


def test_an_enqueue_hook_can_add_meta(client, divide):
    client.on("enqueue")(lambda job: job.options.update(meta={"n": job.args[0]}))
    ids = [divide.delay(1).id, *client.enqueue_all(divide.job(n) for n in (2, 3))]
    assert [client.get(job_id).meta for job_id in ids] == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_a_hook_that_would_never_run_is_refused(client):
    async def hook(job):
        pass

    with pytest.raises(ConfigError, match='did you mean "success"'):
        client.on("sucess")
    with pytest.raises(ConfigError, match=r"called with \(job, error\), but takes \(job\)"):
        client.on("failure")(hook)
    with pytest.raises(ConfigError, match="must yield"):
        client.around(hook)
    with pytest.raises(ConfigError, match="only an around hook may yield"):
        client.on("before")(lambda job: (yield))


def job_class(**attributes):
    return dataclass(type("Mail", (), {"perform": lambda self: "sent", **attributes}))


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"before": lambda self: None}, r"before hook of Mail is called with \(self, job\), but takes \(self\)"),
        ({"failure": lambda self, job: None}, r"called with \(self, job, error\), but takes \(self, job\)"),
        ({"success": staticmethod(lambda self, job: None)}, r"called with \(job\), but takes \(self, job\)"),
        ({"before": lambda self, job: (yield)}, "only an around hook may yield"),
    ],
)
def test_a_dataclass_jobs_hook_that_would_never_run_is_refused(attributes, complaint):
    with pytest.raises(ConfigError, match=complaint):
        Client().task(job_class(**attributes))


def test_a_dataclass_jobs_hook_is_any_kind_of_method_and_nothing_else():
    client, seen = Client(delay_jobs=False), []
    mail = job_class(
        before=None,
        success=staticmethod(lambda job: seen.append(job.result)),
        after=classmethod(lambda cls, job: seen.append(cls.__name__)),
    )
    client.enqueue(client.task(mail)())
    assert seen == ["sent", "Mail"]
