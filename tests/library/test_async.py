"""Async jobs, hooks and loaders share one loop, in tests as in workers."""

import asyncio
import contextvars
import sys
import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession, async_scoped_session, async_sessionmaker, create_async_engine

from pysqlq import Client, JobFailed, JobNotFound, RecordGone, StepError, current_job
from tests.integrations.conftest import ASYNC_DRIVERS, with_driver

tenant = contextvars.ContextVar("tenant", default=None)


@dataclass
class Account:
    id: int


@asynccontextmanager
async def engine_of(db):
    engine = create_async_engine(with_driver(db, ASYNC_DRIVERS))
    try:
        yield engine
    finally:
        await engine.dispose()


@pytest.mark.parametrize("is_inline", [False, True])
def test_jobs_share_a_loop_so_an_engine_lives_across_them(db, client, is_inline):
    engine, loops = create_async_engine(with_driver(db, ASYNC_DRIVERS)), set()
    client.configure(delay_jobs=not is_inline)

    @client.task
    async def query(is_last=False):
        loops.add(asyncio.get_running_loop())
        async with engine.connect() as connection:
            assert await connection.scalar(text("SELECT 1")) == 1
        if is_last:
            await engine.dispose()

    for is_last in (False, False, True):
        query.delay(is_last)
        assert client.work_off() == (not is_inline)
    assert len(loops) == 1


def test_an_inline_job_runs_on_its_async_callers_loop_and_may_enqueue_more():
    client, loops = Client(delay_jobs=False), []

    @client.task
    async def count_down(n):
        loops.append(asyncio.get_running_loop())
        return n and 1 + await (await count_down.adelay(n - 1)).aresult()

    async def main():
        assert await (await count_down.adelay(40)).aresult() == 40
        assert set(loops) == {asyncio.get_running_loop()}
        assert count_down.delay(1).wait() == 1  # This blocks the caller's loop, so another stands in.

    asyncio.run(main())


@pytest.mark.parametrize("is_scoped", [False, True])
def test_awork_off_runs_on_the_tests_own_loop_and_session(db, client, is_scoped):
    db.query("CREATE TABLE orders (item varchar(20))")
    threads = []

    @client.task
    async def ship(item):
        threads.append(threading.current_thread())
        await current_job().astep("insert", lambda: None)
        await current_job().asleep("packing", "1 day")
        await session.execute(text("INSERT INTO orders VALUES (:item)"), {"item": item})
        await notify.adelay()

    notify = client.task(lambda: threads.append(threading.current_thread()), name="notify")

    async def main():
        nonlocal session
        async with engine_of(db) as engine:
            sessions = async_sessionmaker(engine)
            session = async_scoped_session(sessions, lambda: "the test") if is_scoped else sessions()
            client.configure(connection=lambda: session)
            await session.execute(text("INSERT INTO orders VALUES ('first')"))
            await ship.adelay("tea")
            assert await client.awork_off(future=True) == 3  # The sleep parts two runs.
            assert await session.scalar(text("SELECT count(*) FROM orders")) == 2
            await session.close()

    session = None
    asyncio.run(main())
    assert [each is threading.current_thread() for each in threads] == [True, True, False]
    assert (db.rows_left(), db.query("SELECT * FROM orders")) == ([], [])


@pytest.mark.parametrize("is_async", [False, True], ids=["plain connection", "async session"])
def test_what_jobs_enqueue_stays_in_the_transaction_that_is_worked_off(db, client, is_async):
    child = client.task(lambda: None, name="child")

    @client.task(name="plain")
    def plain():
        child.delay()
        with client.batch("batch") as batch:
            batch.add(child.job())

    @client.task(name="awaited")
    async def awaited():
        await client.aget((await child.adelay()).id)

    async def main():
        async with engine_of(db) as engine, AsyncSession(engine) as session:
            await client.aenqueue_all([plain.job(), awaited.job()], connection=session)
            assert await client.awork_off(connection=session) == 5

    if is_async:
        asyncio.run(main())
    else:
        connection = db.application_connection()
        client.enqueue_all([plain.job(), awaited.job()], connection=connection)
        assert client.work_off(connection=connection) == 5
        connection.rollback()
    assert db.rows_left() == []
    assert db.state(child.delay().id) == "ready"


def test_awork_off_goes_on_after_a_job_commits_the_session_and_raises_a_jobs_error(db, client):
    async def main():
        async with engine_of(db) as engine, AsyncSession(engine) as session:

            @client.task(transactional=True, max_attempts=1)
            async def pay(amount):
                await current_job().acomplete(session, result=1 / amount)
                await session.commit()

            handles = [await pay.using(connection=session).adelay(amount) for amount in (1, 2, 0)]
            with pytest.raises(ZeroDivisionError):
                await client.awork_off(connection=session)
            await session.commit()
            assert [await handle.aresult(0) for handle in handles[:2]] == [1, 0.5]
            with pytest.raises(JobFailed, match="ZeroDivisionError"):
                await handles[2].aresult()

    asyncio.run(main())


@pytest.mark.only("postgres")
def test_awork_off_takes_psycopgs_async_connection_and_names_a_blocking_step(db, client):
    @client.task
    async def blocking():
        current_job().step("first", lambda: 1)

    async def main():
        async with await psycopg.AsyncConnection.connect(db.url) as connection:
            await client.task(lambda: None, name="plain").using(connection=connection).adelay()
            assert await client.awork_off(connection=connection) == 1
            await blocking.using(connection=connection).adelay()
            with pytest.raises(StepError, match="must await astep"):
                await client.awork_off(connection=connection)
            await connection.rollback()

    asyncio.run(main())
    assert db.rows_left() == []


def test_waiting_for_results_leaves_the_loop_and_its_threads_free(client):
    double = client.task(lambda n: 2 * n, name="double")

    async def main():
        handles = [await double.adelay(n) for n in range(50)]
        with pytest.raises(TimeoutError, match=r"still ready after 0\.01 s"):
            await handles[0].aresult(timeout="10 ms")
        waiting = asyncio.gather(*(handle.aresult(60) for handle in handles))
        assert await client.awork_off() == 50
        assert await waiting == list(range(0, 100, 2))
        assert (await client.aget(handles[0].id)).state == "finished"
        with pytest.raises(JobNotFound):
            await client.aget(2**60)

    asyncio.run(main())


@pytest.mark.parametrize("is_async", [False, True], ids=["plain task", "async task"])
@pytest.mark.parametrize("driver", ["work_off", "awork_off"])
def test_hooks_and_loaders_may_be_async(client, is_async, driver):
    seen, loops = [], set()

    async def note(what):
        await asyncio.sleep(0)
        loops.add(asyncio.get_running_loop())
        seen.append(what)

    async def load(number):
        await note("load")
        return Account(number) if number else None

    def charge(account):
        seen.append(tenant.get())
        return 1 / (account.id - 1)

    async def acharge(account):
        return charge(account)

    client.register_type(Account, load=load)
    task = client.task(acharge if is_async else charge, max_attempts=1)
    for event in ("before", "success", "error", "failure", "after"):
        client.on(event)(lambda *given, event=event: note(event))

    @client.around
    async def scope(job):
        token = tenant.set("acme")
        try:
            yield
        except ZeroDivisionError:
            await note("rolled back")
            raise
        finally:
            tenant.reset(token)

    @client.on("enqueue")
    async def tag(job):
        job.options["meta"] = {"tagged": True}

    def run():
        done = getattr(client, driver)(raise_errors=False)
        return asyncio.run(done) if driver == "awork_off" else done

    good, _, gone = (task.delay(Account(number)) for number in (2, 1, 0))
    assert run() == 3
    assert " ".join(seen) == (
        "load before acme success after load before acme error failure after rolled back load error failure after"
    )
    assert len(loops) == 1 and client.get(good.id).meta == {"tagged": True}
    assert RecordGone.__name__ in client.get(gone.id).error


def test_an_async_hooks_error_is_reported_and_changes_nothing(client):
    reported = []

    @client.on_thread_error
    async def report(error):
        reported.append(type(error))

    @client.on("success")
    async def broken(job):
        raise KeyError

    async def nothing(): ...

    handles = [client.task(nothing).delay(), client.task(lambda: None, name="plain").delay()]
    client.work_off()
    assert reported == [KeyError] * 2 and [client.get(each.id).state for each in handles] == ["finished"] * 2


ASYNC_APP = """
from dataclasses import dataclass

@dataclass
class Account:
    id: int

def note_loop(event):
    note(event, loop=id(asyncio.get_running_loop()))

async def load(number):
    note_loop("load")
    return Account(number)

client.register_type(Account, load=load, name="Account")

for event in ("start", "stop", "worker_start", "worker_stop"):
    async def hook(event=event):
        await asyncio.sleep(0)
        note_loop(event)
    getattr(client, f"on_{event}")(hook)

@client.on("success")
async def succeeded(job):
    note_loop("success")

@client.task
def plain(account):
    return account.id

@client.task
async def awaited(account):
    note_loop("job")
    return account.id
"""


def test_in_a_worker_the_hooks_the_loaders_and_the_jobs_share_one_loop(site, db):
    site.extend_app(ASYNC_APP)
    ids = [db.enqueue(task, [{"$type": "Account", "value": 7}]) for task in ("plain", "awaited")]
    log = site.drain().log
    assert [db.job(job_id).result for job_id in ids] == [7, 7] and "Warning" not in log and "Traceback" not in log
    start, *in_worker, stop = site.events()
    assert (start["event"], stop["event"], start["loop"]) == ("start", "stop", stop["loop"])
    assert (
        sorted(each["event"] for each in in_worker) == "job load load success success worker_start worker_stop".split()
    )
    assert len({(each["pid"], each["loop"]) for each in in_worker}) == 1


@pytest.mark.only("sqlite")
def test_a_timeout_does_not_cut_short_the_hook_that_reports_a_jobs_end(site, db):
    site.extend_app("""
@client.task(max_attempts=1, max_run_time=0.5)
async def ending(divisor):
    return 1 / divisor

async def report(job, error=None):
    while not job.stop_requested:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.3)  # The worker looks for jobs to cancel several times meanwhile.
    note("reported")

ending.on("success")(report)
ending.on("failure")(report)
""")
    ids = [db.enqueue("ending", [divisor]) for divisor in (1, 0)]
    site.drain()
    assert ([db.state(job_id) for job_id in ids], len(site.events("reported"))) == (["finished", "failed"], 2)


def test_the_fixture_serves_an_async_test(local_site):
    local_site.extend_app(ASYNC_APP)
    local_site.write(
        "test_it.py",
        """
import asyncio
from app import Account, awaited

def test_it(pysqlq_queue):
    async def main():
        handle = await awaited.adelay(Account(7))
        assert [job.args for job in await pysqlq_queue.aenqueued(awaited)] == [[Account(7)]]
        assert (await pysqlq_queue.awork_off(), await handle.aresult(0)) == (1, 7)
        print("loop", id(asyncio.get_running_loop()))

    asyncio.run(main())
""",
    )
    run = local_site.launch([sys.executable, "-m", "pytest", "-qs", "-p", "no:django", "test_it.py"])
    assert run.wait() == 0, run.log
    (loop,) = {event["loop"] for event in local_site.events()}
    assert f"loop {loop}" in run.log
