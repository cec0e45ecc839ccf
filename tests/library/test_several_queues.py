"""A block can send its own jobs to another database, and a handle always means a job in the queue that it came from."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from pysqlq import Client, PysqlqError, StepError, current_job

FOREIGN = "a job in another queue"


@pytest.fixture
def other(tmp_path):
    with closing(Client(f"sqlite:///{tmp_path}/other.db")) as made:
        made.migrate()
        yield made


def tasks_in(client):
    return [job.task for job in client.jobs()]


def test_the_database_changes_only_for_the_thread_and_other_settings_for_all(local, other):
    with local.overridden(other.settings.database, default_priority=7), ThreadPoolExecutor(1) as thread:
        thread.submit(local.enqueue, "at home").result()
        assert thread.submit(lambda: local.settings.default_priority).result() == 7
        local.enqueue("away")
        listing = local.jobs()
    assert (tasks_in(local), [job.task for job in listing]) == (["at home"], ["away"])


def test_blocks_that_overlap_leave_nothing_behind(local, other):
    before, steps = local.settings, threading.Barrier(2)

    def outlast():
        with local.overridden(other.settings.database, max_attempts=2, default_priority=2):
            steps.wait()
            steps.wait()
            return local.settings

    with ThreadPoolExecutor(1) as thread:
        with local.overridden("sqlite:///unused.db", default_priority=1, delay_jobs=False):
            later = thread.submit(outlast)
            steps.wait()
        steps.wait()
    seen = later.result()
    assert (seen.database, seen.default_priority, seen.delay_jobs) == (other.settings.database, 2, True)
    assert local.settings == before


def test_each_task_on_a_loop_has_its_own_database(local, other):
    async def request(url, name, meeting):
        with local.overridden(url):
            await meeting.wait()
            await local.aenqueue(name)

    async def main():
        meeting = asyncio.Barrier(2)
        await asyncio.gather(request(None, "at home", meeting), request(other.settings.database, "away", meeting))

    asyncio.run(main())
    assert (tasks_in(local), tasks_in(other)) == (["at home"], ["away"])


def test_a_job_that_waits_for_a_commit_goes_where_it_was_sent(local, other):
    local.configure(enqueue_after_transaction_commit=True)
    engine = create_engine("sqlite://")
    with Session(engine) as session, session.begin():
        with local.overridden(other.settings.database):
            local.enqueue("later", connection=session)
        local.enqueue("at home", connection=session)
    engine.dispose()
    assert (tasks_in(local), tasks_in(other)) == (["at home"], ["later"])


def test_a_batchs_block_keeps_to_its_own_database(local, other):
    with local.batch() as batch, local.overridden(other.settings.database):
        local.enqueue("away")
        batch.add(local.job("member"))
    assert (tasks_in(local), tasks_in(other)) == (["pysqlq.batch", "member"], ["away"])


def test_a_handle_acts_on_its_own_job_after_the_block(client, other):
    echo = client.task(lambda value: value, name="echo")
    with client.overridden(other.settings.database):
        away = echo.delay("away")
        client.work_off()
        with client.batch() as batch:
            batch.add(echo.job(1))
    batch.add(echo.job(2))
    assert (away.wait(0), asyncio.run(away.aresult(0)), next(away.watch()).result) == ("away",) * 3
    assert (batch.progress().total, tasks_in(client)) == (2, [])


def test_another_queues_handle_is_refused_wherever_one_is_taken(client, other):
    with other.batch() as foreign:
        foreign.add(other.job("member"))
    with client.batch() as own:
        own.add(client.job("member"))
    for use in (
        lambda: client.enqueue("task", after=foreign),
        lambda: client.enqueue("task", after=[own, foreign]),
        lambda: client.enqueue("task", batch=foreign),
        lambda: client.enqueue_all([client.job("task", after=foreign)]),
        lambda: own.add(client.job("task", after=foreign)),
        lambda: client.batch(after=foreign).__enter__(),
        lambda: client.signal(foreign, "go"),
        lambda: client.watch(foreign),
        lambda: client.jobs(batch=foreign),
        lambda: client.cancel(batch=foreign),
        *(lambda change=change: change([foreign]) for change in (client.cancel, client.retry, client.discard)),
    ):
        with pytest.raises(PysqlqError, match=FOREIGN):
            use()
    assert [job.state for job in client.jobs()] == ["blocked", "ready"]


def test_a_step_may_give_another_queues_handle_but_it_cant_be_waited_for(client, other):
    @client.task(max_attempts=1)
    def parent():
        job = current_job()
        handle = job.step("spawn", other.enqueue, "child")
        with pytest.raises(PysqlqError, match=FOREIGN):
            handle.wait(0)
        with pytest.raises(StepError, match=FOREIGN):
            job.join("joined", handle)
        return handle.id

    done = parent.delay()
    client.work_off()
    assert other.get(done.wait(0)).task == "child"


def test_two_spellings_of_one_queue_share_handles(db, client, tmp_path):
    (tmp_path / "link.db").symlink_to(db.name)
    url = f"sqlite:///{tmp_path}/link.db" if db.dialect == "sqlite" else db.url.replace("127.0.0.1", "localhost")
    with closing(Client(url)) as twin:
        assert twin.cancel(client.enqueue("task")) == 1


@pytest.mark.only("postgres", "mysql")
def test_two_databases_on_one_server_do_not(client, blank_db):
    blank_db.migrate()
    with closing(Client(blank_db.url)) as neighbour, pytest.raises(PysqlqError, match=FOREIGN):
        neighbour.cancel(client.enqueue("task"))


def test_a_handle_in_a_result_is_of_the_queue_that_gave_the_result(local, other):
    parent = local.task(lambda: local.enqueue("child", queue="unserved"), name="parent")
    with local.overridden(other.settings.database):
        done = parent.delay()
        local.work_off(queues="default")
    for child in (done.wait(0), asyncio.run(done.aresult(0))):
        assert other.get(child).task == "child"
