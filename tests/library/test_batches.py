"""Batches and dependencies, as Python programs use them."""

import asyncio
from contextlib import closing, suppress
from datetime import date
from types import SimpleNamespace

import psycopg
import pytest

from pysqlq import Client, EnqueueError, EnqueueUncertain, JobFailed, JobNotFound, Progress, PysqlqError, current_job
from tests.support.proxy import Proxy


def declare(client):
    ran, broken = [], set()

    @client.task(name="note", max_attempts=1)
    def note(label):
        if label in broken:
            raise KeyError(label)
        ran.append(label)
        return label

    @client.task(name="merge")
    def merge():
        return current_job().inputs

    @client.task(name="amerge")
    async def amerge():
        return [await current_job().ainputs(), current_job().batch is None]

    @client.task(name="split")
    def split(depth):
        ran.append(depth)
        if depth:
            current_job().batch.add(split.job(depth - 1), split.job(depth - 1))

    return SimpleNamespace(note=note, merge=merge, amerge=amerge, split=split, ran=ran, broken=broken)


@pytest.fixture
def app(client):
    return declare(client)


def counts(progress):
    return progress.state, progress.total, progress.pending, progress.finished, progress.failed, progress.cancelled


def test_a_dependent_gets_its_parents_results_in_order(client, app):
    first, second = app.note.delay(date(2027, 1, 31)), app.note.delay((1, 2))
    merging = app.merge.using(after=(job for job in [second, first.id]))
    merged = [merging.delay(), merging.delay()]
    in_async = app.amerge.using(after=first).delay()
    alert = app.note.using(after=first, when="failed").delay("alert")
    assert client.why_waiting(client.get(merged[0].id)) == f"it waits for jobs {second.id}, {first.id} to end"
    assert client.work_off() == 5
    assert [job.wait() for job in merged] == [[(1, 2), date(2027, 1, 31)]] * 2
    assert in_async.wait() == [[date(2027, 1, 31)], True]
    assert alert.wait() is None and client.get(alert.id).skipped


def test_a_result_that_was_not_stored_is_never_passed_on_as_none(client, app):
    parent = client.task(lambda: object(), name="unstorable").delay()
    app.merge.using(after=parent).delay()
    with pytest.raises(PysqlqError, match=f"job {parent.id}: The job succeeded, but its result was not stored"):
        client.work_off()


@pytest.mark.parametrize("way", ["stored", "async", "inline"])
def test_a_batch_gives_its_progress_as_an_input(client, way):
    client = Client(delay_jobs=False) if way == "inline" else client
    app, seen = declare(client), {}
    app.broken.add("bad")

    def look(label):
        seen[label] = current_job().inputs

    async def alook(label):
        seen[label] = await current_job().ainputs()

    task = client.task(alook if way == "async" else look)
    with client.batch("good", meta={"user": 7}, on_success=task.job("on_success")) as good:
        good.add(app.note.job("a"))
    with suppress(KeyError), client.batch("mixed", on_failure=task.job("on_failure")) as mixed:
        mixed.add(app.note.job("b"), app.note.job("bad"))
    task.using(after=[app.note.delay(None), mixed, app.note.delay("c"), good, mixed], when="ended").delay("several")
    if way != "inline":
        client.work_off(raise_errors=False)

    def facts(batch):
        return batch.id, batch.name, batch.meta, *counts(batch)

    of_good = good.id, "good", {"user": 7}, "finished", 1, 0, 1, 0, 0
    of_mixed = mixed.id, "mixed", {}, "failed", 2, 0, 1, 1, 0
    assert {label: [facts(x) if isinstance(x, Progress) else x for x in inputs] for label, inputs in seen.items()} == {
        "on_success": [of_good],
        "on_failure": [of_mixed],
        "several": [None, of_mixed, "c", of_good, of_mixed],
    }
    assert facts(client.progress(good.id)) == of_good


def test_a_batch_that_was_discarded_gives_none_as_an_input(client, app):
    with client.batch("unwanted") as batch:
        batch.add(app.note.using(wait=600).job("later"))
    callback = app.merge.using(after=batch, when="failed").delay()
    client.discard(batch.id)
    client.work_off()
    assert callback.wait() == [None]


def test_a_batch_fails_is_fixed_and_succeeds(client, app):
    app.broken.add("b")
    callbacks = {name: app.note.job(name) for name in ("on_success", "on_failure", "on_finish")}
    with client.batch("import 42", **callbacks) as batch:
        _, bad = batch.add(app.note.job(label) for label in "ab")
        assert batch.progress().total == 2
    assert client.why_waiting(client.get(batch.id)) == "it waits for 2 of its 2 members to end"
    client.work_off(raise_errors=False)
    assert app.ran == ["a", "on_failure", "on_finish"]
    assert counts(client.progress(batch.id)) == ("failed", 2, 0, 1, 1, 0)
    with pytest.raises(JobFailed, match="1 failed and 0 cancelled, of 2"):
        batch.wait()
    app.broken.clear()
    client.retry(bad.id)
    assert client.get(batch.id).state == "blocked"
    client.work_off()
    assert app.ran[3:] == ["b", "on_success"]
    assert (batch.wait(), client.progress(batch.id).name) == (None, "import 42")
    with pytest.raises(EnqueueError, match="the batch has ended"):
        batch.add(app.note.job("late"))
    with pytest.raises(JobNotFound, match="no batch"):
        client.progress(bad.id)


def test_members_add_to_their_batch_even_in_a_tests_transaction(db, client, app):
    connection = db.application_connection()
    with client.batch(on_success=app.note.job("done"), connection=connection) as batch:
        batch.add(app.split.job(2))
    client.get_batch(batch.id).add([app.split.job(0)], connection=connection)
    client.work_off(connection=connection)
    assert (len(app.ran), app.ran[-1]) == (9, "done")
    connection.rollback()
    assert db.rows_left() == []


@pytest.mark.parametrize("on", ["own", "application's", "autocommit"])
def test_a_block_is_all_or_nothing(db, client, app, on):
    connection = None if on == "own" else db.application_connection(autocommit=on == "autocommit")
    with (
        suppress(ZeroDivisionError),
        client.batch("undone", on_finish=app.note.job("no"), connection=connection) as batch,
    ):
        batch.add(app.note.job(number) for number in range(2001))
        app.note.using(connection=connection, after=batch).delay("no")
        assert db.counts() == {}
        raise ZeroDivisionError
    with client.batch("kept", connection=connection) as outer:
        with pytest.raises(EnqueueError, match='"priority" must'):
            outer.add(app.note.job("no"), app.note.using(priority="x").job("no"))
        with suppress(ZeroDivisionError), client.batch("inner, undone", batch=outer, connection=connection):
            raise ZeroDivisionError
        with client.batch("inner", batch=outer, connection=connection) as inner:
            app.note.using(batch=inner, connection=connection).delay("yes")
    if connection:
        connection.commit()
    client.work_off()
    assert (app.ran, db.counts()) == (["yes"], {"finished": 3})


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("on", ["own", "application's"])
@pytest.mark.parametrize("lost_at", [b"SAVEPOINT", b"last words", b"RELEASE", b"COMMIT"])
def test_a_lost_connection_is_an_enqueue_error_and_uncertain_only_at_the_commit(db, on, lost_at):
    with closing(Proxy(db.url)) as proxy, closing(Client(proxy.url)) as client:
        connection = None if on == "own" else db.application_connection(autocommit=True, through=proxy)
        with pytest.raises(EnqueueError) as raised, client.batch(connection=connection) as batch:
            proxy.drop_at(lost_at, "before")
            batch.add(client.job("note", ["last words"]))
    assert (raised.type, db.counts()) == (EnqueueUncertain if lost_at == b"COMMIT" else EnqueueError, {})


def test_an_empty_batch_and_a_cancel_take_effect_with_no_worker(client, app):
    with client.batch("empty") as empty:
        pass
    assert client.get(empty.id).state == "finished"
    with client.batch("unwanted", on_failure=app.note.job("sorry")) as batch:
        batch.add(app.note.job("no"))
    assert client.cancel(batch.id) == 1
    assert counts(batch.progress()) == ("cancelled", 1, 0, 0, 0, 1)
    client.work_off()
    assert app.ran == ["sorry"]


def test_work_off_brings_a_scheduled_parent_and_its_dependent_forward(client, app):
    parent = app.note.using(wait=60).delay("parent")
    app.note.using(after=parent, wait=30).delay("sooner")
    app.note.using(after=parent, wait=90).delay("later")
    assert client.work_off() == 0
    client.work_off(future=True)
    assert app.ran == ["parent", "sooner", "later"]


def test_async_with_stores_one_transaction(db, client, app):
    async def main():
        connection = await psycopg.AsyncConnection.connect(db.url) if db.dialect == "postgres" else None
        with suppress(ZeroDivisionError):
            async with client.batch("undone", connection=connection) as undone:
                await undone.aadd(app.note.job("no"))
                raise ZeroDivisionError
        async with client.batch("kept", on_success=app.note.job("done"), connection=connection) as batch:
            (first,) = batch.add(app.note.job("first"))
            (second,) = batch.add(app.merge.using(after=first).job())
            await batch.aadd(app.note.using(after=second).job("third"))
            batch.add(app.note.job("fourth"))
        await batch.aadd(app.note.job("fifth"), connection=connection)
        if connection:
            await connection.commit()
            await connection.close()
        return second

    second = asyncio.run(main())
    client.work_off()
    assert (app.ran, second.wait()) == (["first", "third", "fourth", "fifth", "done"], ["first"])


@pytest.mark.only("sqlite")
def test_mistakes_are_named(client, app):
    with pytest.raises(EnqueueError, match="name must be text"):
        client.batch(42)
    with pytest.raises(EnqueueError, match=r"task\.job"):
        client.batch(on_success=app.note)
    with pytest.raises(EnqueueError, match='no "after" or "when" of its own'):
        client.batch(on_success=app.note.using(after=1).job("x"))
    with client.batch() as batch:
        with pytest.raises(EnqueueError, match=r"task\.job"):
            batch.add(app.note.delay("a handle"))
        with pytest.raises(EnqueueError, match="already names another batch"):
            batch.add(app.note.using(batch=batch.id + 1).job("x"))
    with pytest.raises(EnqueueError, match='"after" must be the id'):
        app.note.using(after="twelve").delay("x")
    with pytest.raises(EnqueueError, match="can't be stored"):
        app.note.using(after=app.note.job("not enqueued")).delay("x")


class TestInline:
    @pytest.fixture
    def client(self):
        return Client(delay_jobs=False)

    def test_dependents_follow_their_parents(self, app):
        first, second = app.note.delay("a"), app.note.delay("b")
        assert app.merge.using(after=[second, first.id]).delay().wait() == ["b", "a"]
        alert = app.note.using(after=first, when="failed").delay("alert")
        assert (alert.wait(), app.note.using(after=alert).delay("after the alert").wait()) == (None, None)
        assert app.merge.using(after=[alert, first]).delay().wait() == [None, "a"]
        assert app.note.delay(first.id).wait() == 0
        assert app.ran == ["a", "b", 0]
        with pytest.raises(EnqueueError, match="both to stored jobs and to jobs that ran inline"):
            app.merge.using(after=[first, 7]).delay()

    def test_a_batch_grows_and_runs_its_callback_last(self, client, app):
        with client.batch("outer", on_success=app.note.job("done"), on_failure=app.note.job("sorry")) as outer:
            app.note.using(after=outer).delay("after")
            with client.batch("inner", batch=outer) as inner:
                inner.add(app.split.job(1))
            client.get_batch(int(outer.id)).add(app.note.job("added"))
        assert app.ran == [1, 0, 0, "added", "after", "done"]
        assert counts(client.progress(int(inner.id))) == ("finished", 3, 0, 3, 0, 0)
        with pytest.raises(EnqueueError, match="the batch has ended"):
            outer.add(app.note.job("late"))

    def test_a_members_error_is_raised_once_the_callbacks_have_run(self, client, app):
        app.broken.add("bad")
        with (
            pytest.raises(KeyError),
            client.batch(on_success=app.note.job("done"), on_failure=app.note.job("sorry")) as batch,
        ):
            (bad,) = batch.add(app.note.job("bad"))
            batch.add(app.note.using(after=bad).job("cancelled"), app.note.job("good"))
        assert app.ran == ["good", "sorry"]
        assert counts(batch.progress()) == ("failed", 3, 0, 1, 1, 1)
