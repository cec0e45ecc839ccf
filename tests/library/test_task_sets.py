"""A set's tasks need no client, and each job goes to one of the clients that include the set."""

import asyncio
import itertools
import pickle
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import Enum

import pytest
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from pysqlq import Client, ConfigError, EnqueueError, Limit, TaskSet, current_job

library = TaskSet(prefix="library.")


@library.task
def at_the_top():
    pass


@dataclass
class Account:
    id: int
    origin: str = ""


@pytest.fixture
def make(tmp_path):
    with ExitStack() as exits:
        yield lambda name, **settings: exits.enter_context(
            closing(Client(f"sqlite:///{tmp_path}/{name}.db", **settings))
        )


@pytest.fixture
def tasks():
    return TaskSet()


@pytest.fixture
def eu(make, tasks):
    return make("eu").include(tasks)


@pytest.fixture
def us(make, tasks):
    return make("us").include(tasks)


@pytest.fixture
def where(tasks):
    @tasks.task
    def where(_value=None):
        return current_job().client.settings.database.removesuffix(".db")[-2:]

    return where


def counts(*clients):
    return [len(list(client.jobs())) for client in clients]


def test_a_set_s_task_keeps_its_rules_on_every_database(client, db):
    tasks = TaskSet(prefix="billing.")

    @tasks.task(name="charge", aliases=["old"], queue="money", max_attempts=2, limit=Limit(1, key="account"))
    def charge(account):
        return account, current_job().client is client

    assert client.include(tasks).include(tasks) is client
    handle = charge.delay(7)
    client.publish()
    former = client.enqueue("old", [8])
    for job in map(client.get, (handle, former)):
        assert (job.task, job.queue) == ("billing.charge", "money")
    charge.delay(7)
    worker = db.worker()
    assert worker.claim() == [handle.id, former.id]  # The third waits for its key.
    worker.store.deregister(worker.id)
    assert client.work_off() == 3
    assert list(handle.wait()) == [7, True]


def test_what_a_set_gains_later_its_clients_gain_too(tasks, eu):
    tasks.register_type(Account, load=lambda number: Account(number, "set"))

    @tasks.task(name="Close")
    @dataclass
    class Close:
        account: Account

        def perform(self):
            return self.account.origin

    @tasks.allow_delay
    class Mailer:
        @staticmethod
        def send(to):
            return to

    handles = [tasks.enqueue(Close(Account(1))), eu.enqueue(Close(Account(1)))]
    handles += [tasks.delay(Mailer).send("a"), eu.delay(Mailer).send("b"), tasks.enqueue("Close", [Account(2)])]
    assert eu.work_off() == 5
    assert [handle.wait() for handle in handles] == ["set", "set", "a", "b", "set"]
    with pytest.raises(EnqueueError, match='no task named "Clos"'):
        tasks.enqueue("Clos")


def test_hooks_nest_as_client_then_set_then_task_and_a_set_s_stay_with_its_tasks(tasks, eu, where):
    seen = []

    def watch(owner, name):
        owner.on("enqueue")(lambda job: seen.append(f"{name} enqueue"))
        owner.on("before")(lambda job: seen.append(f"{name} before"))

        @owner.around
        def around(job):
            seen.append(f"{name} in")
            yield
            seen.append(f"{name} out")

    watch(tasks, "set")
    where.delay()
    eu.task(lambda: None, name="own").delay()
    eu.work_off()
    assert seen == ["set enqueue", "set in", "set before", "set out"]
    watch(where, "task")
    watch(eu, "client")
    seen.clear()
    where.delay()
    eu.work_off()
    inwards = [f"{name} {event}" for event in ("enqueue", "in", "before") for name in ("client", "set", "task")]
    assert seen == [*inwards, "task out", "set out", "client out"]


def test_a_client_s_closing_hooks_run_after_the_set_s(tasks, eu, where):
    seen = []
    for event in ("success", "after"):
        for owner, name in ((eu, "client"), (tasks, "set")):
            owner.on(event)(lambda job, text=f"{name} {event}": seen.append(text))
    where.delay()
    eu.work_off()
    assert seen == ["set success", "client success", "set after", "client after"]


def test_a_set_s_failure_hook_hears_of_its_jobs(tasks, eu):
    heard = []
    tasks.on("failure")(lambda job, error: heard.append(type(error)))
    tasks.task(lambda: 1 / 0, name="broken", max_attempts=1).delay()
    eu.work_off(raise_errors=False)
    assert heard == [ZeroDivisionError]


def test_each_client_stores_and_loads_with_its_own_types(tasks, eu, us, make):
    class Size(Enum):
        LARGE = "large"

    @tasks.task
    def show(account, size: Size = Size.LARGE):
        return account.id, account.origin, size.name

    bare = make("bare").include(tasks)
    us.register_type(Account, name="customer", dump=lambda each: -each.id, load=lambda id_: Account(-id_, "us"))
    ids = {us: us.enqueue_all([show.job(Account(1), Size.LARGE)])}
    eu.register_type(Account, load=lambda number: Account(number, "eu"))
    job = show.job(Account(2))
    for client in (eu, us):
        ids.setdefault(client, []).extend(client.enqueue_all([job]))
        client.work_off()
    assert [client.wait(each)[:2] for client in (eu, us) for each in ids[client]] == [(2, "eu"), (1, "us"), (2, "us")]
    with pytest.raises(EnqueueError, match="Account can't be stored"):
        bare.enqueue_all([job])


def test_a_job_has_its_arguments_as_they_were_when_it_was_made(eu, us, where):
    value = [1]
    job = where.job(value)
    value.append(2)
    assert us.get(us.enqueue_all([job])[0]).args == [[1]]


def test_a_clash_of_names_includes_nothing(make, tasks):
    client, other = make("one"), TaskSet()
    client.task(print, name="second")
    client.register_type(Account, load=Account)
    first = tasks.task(print, name="first")
    tasks.task(print, name="second")
    with pytest.raises(ConfigError, match=r'two tasks are named "second".*prefix'):
        client.include(tasks)
    with pytest.raises(EnqueueError, match="no client includes its set"):
        first.delay()
    other.register_type(range, name="Account", load=range, dump=len)
    with pytest.raises(ConfigError, match='two types are registered as "Account"'):
        client.include(other)
    client.include(late := TaskSet())
    with pytest.raises(ConfigError, match='two tasks are named "second"'):
        late.task(print, name="second")
    with pytest.raises(ConfigError, match="include takes a TaskSet, not a Task"):
        client.include(first)


def test_a_task_that_is_declared_again_keeps_its_rules_or_is_refused(make, where):
    first, second, seen = make("one"), make("two"), []
    task = first.task(lambda: None, name="once", queue="mail", priority=3, max_attempts=2)
    task.on("success")(seen.append)
    job = second.get(second.task(task, priority=4).delay())
    assert (job.task, job.queue, job.priority) == ("once", "mail", 4)
    second.work_off()
    assert [each.claim.max_attempts for each in seen] == [2]
    with pytest.raises(ConfigError, match=r"belongs to a TaskSet; call client\.include"):
        first.task(where)


def test_a_set_s_task_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(at_the_top)) is at_the_top


def test_with_several_clients_a_job_must_say_where_it_goes(tasks, eu, us, where):
    with pytest.raises(EnqueueError, match=r"could go to <Client on .*eu\.db> or <Client on .*us\.db>; choose"):
        where.delay()
    assert us.get(where.using(client=us).delay()).task == where.name
    eu.include(tasks, default=True)
    where.delay()
    us.include(tasks, default=True)
    where.delay()
    assert tasks.client() is us
    assert counts(eu, us) == [1, 2]


def test_a_handle_chooses_before_the_default(tasks, eu, us, where, make):
    eu.include(tasks, default=True)
    parent = where.using(client=us).delay()
    with us.batch() as batch:
        batch.add(where.job(), [where.job()])
    where.using(after=parent).delay()
    where.using(batch=batch).delay()
    where.using(after=[make("us").enqueue("by a client with the same database")]).delay()
    where.using(after=eu.enqueue("parent").id).delay()
    assert counts(eu, us) == [2, 8]


def test_an_inline_parent_chooses_too(tasks, make, where):
    _, second = (make(name, delay_jobs=False).include(tasks) for name in ("eu", "us"))
    assert where.using(after=where.using(client=second).delay()).delay().wait() == "us"


def test_a_running_job_keeps_its_jobs_with_it_unless_its_client_lacks_them(tasks, eu, us, where, make):
    eu.include(tasks, default=True)
    stranger = make("stranger")
    for client in (us, stranger):
        client.task(lambda: where.delay().id, name="spawn").delay()
        client.work_off(1)
    assert counts(eu, us, stranger) == [1, 2, 1]


def test_what_disagrees_is_refused_and_nothing_is_stored(eu, us, where, make):
    stranger, in_eu, in_us = make("stranger"), eu.enqueue("parent"), us.enqueue("parent")
    own = eu.task(print, name="own")
    with ExitStack() as exits:
        to_us, to_none = (
            exits.enter_context(create_engine(client.settings.database).connect()) for client in (us, stranger)
        )
        for message, enqueue in [
            ('its client is .*eu.*, but its "after" is a handle of .*us', where.using(client=eu, after=in_us).delay),
            ('"after" is a handle of .*eu.*, but its "after" is', where.using(after=[in_eu, in_us]).delay),
            ("its client is .*eu.*, but its connection leads to .*us", where.using(client=eu, connection=to_us).delay),
            ("its connection leads to none of its clients, which are", where.using(connection=to_none).delay),
            ("leads to none", where.using(client=eu, connection=to_none).delay),
            ("handle of none", where.using(after=stranger.enqueue("parent")).delay),
            ("stranger.* does not include its set", where.using(client=stranger).delay),
            ("does not include its set", lambda: stranger.enqueue(where)),
            ("does not include its set", lambda: stranger.enqueue_all([where.job()])),
            ("client= takes a Client, not a str", where.using(client="eu").delay),
            ("names another client", own.using(client=us).delay),
            ("names another client", lambda: eu.enqueue(where, client=us)),
            ("names another client", lambda: eu.enqueue(where.using(client=us))),
            ("names another client", lambda: eu.enqueue("by name", client=us)),
            ("names another client", lambda: eu.enqueue_all([where.using(client=us).job()])),
        ]:
            with pytest.raises(EnqueueError, match=message):
                enqueue()
    assert counts(eu, us, stranger) == [1, 1, 1]


def test_an_async_session_chooses(eu, us, where):
    async def main():
        engine = create_async_engine(us.settings.database.replace("sqlite:", "sqlite+aiosqlite:"))
        async with AsyncSession(engine) as session, session.begin():
            handle = await where.using(connection=session).adelay()
        await engine.dispose()
        return handle, await where.using(client=eu).adelay()

    us.migrate()
    handles = asyncio.run(main())
    assert (eu.work_off(), us.work_off()) == (1, 1)
    assert [handle.wait() for handle in handles] == ["us", "eu"]


def test_clients_with_one_database_need_no_default_for_a_connection(tasks, eu, us, where, make):
    make("us").include(tasks).migrate()
    with create_engine(us.settings.database).begin() as connection:
        where.using(connection=connection).delay()
    assert counts(eu, us) == [0, 1]


def test_the_current_connection_chooses_if_every_client_has_the_same(tasks, eu, us, where):
    eu.include(tasks, default=True)
    us.migrate()
    with closing(sqlite3.connect(us.settings.database.removeprefix("sqlite:///"), check_same_thread=False)) as current:
        get = itertools.repeat(current).__next__
        for client in (eu, us):
            client.configure(connection=get)
        where.delay()
        asyncio.run(where.adelay())
        current.commit()
    assert counts(eu, us) == [0, 2]
