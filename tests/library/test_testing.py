"""What applications use in their own tests."""

import pytest

from pysqlq import Client, EnqueueError, Limit, PysqlqError, Snooze


def test_inline_jobs_need_no_database_and_still_pass_through_the_codec():
    client = Client(delay_jobs=False)

    @client.task
    def append(items):
        items.append(1 / len(items))
        return items

    mine = [0]
    assert (append.delay(mine).wait(), mine) == ([0, 1], [0])
    with pytest.raises(ZeroDivisionError):
        append.delay([])
    with pytest.raises(EnqueueError):
        append.delay({1})
    with pytest.raises(PysqlqError, match="no task named"):
        client.enqueue("apend")


def test_a_predicate_chooses_which_jobs_wait(db, client):
    ran = []
    client.configure(delay_jobs=lambda job: job.args[0] > 1)
    task = client.task(lambda n: ran.append(n))
    task.delay(0)
    assert len(client.enqueue_all(task.job(n) for n in (1, 2))) == 1
    assert (ran, db.counts()) == ([0, 1], {"ready": 1})


def test_work_off_runs_on_the_tests_own_transaction(db, client):
    ran = []

    @client.task(name="chain", limit=Limit(key="n"))
    def chain(n):
        ran.append(n)
        if n < 2:
            chain.using(wait=n * 1000).delay(n + 1)

    connection = db.application_connection()
    client.configure(connection=lambda: connection)
    chain.delay(0)
    assert (client.work_off(), ran) == (2, [0, 1])
    assert (client.work_off(future=True), ran) == (1, [0, 1, 2])
    connection.rollback()
    assert db.counts() == {}


def test_work_off_records_an_error_then_raises_it(db, client):
    @client.task
    def fail(snooze):
        raise Snooze(5) if snooze else KeyError("lost")

    fail.delay(True)
    job = fail.delay(False)
    with pytest.raises(KeyError, match="lost"):
        client.work_off(future=True)
    assert (client.get(job.id).attempts, db.counts(), client.status().processes) == (1, {"scheduled": 2}, [])


def test_the_fixture_gives_each_test_an_empty_queue(pytester):
    pytester.makeini("[pytest]\npysqlq_app = shop:client")
    pytester.makepyfile(
        shop="""
        from pysqlq import Client
        client = Client("postgresql://never.invalid/db")

        @client.task(queue="mail")
        def send(to, when=None):
            return to
        """,
        test_shop="""
        import datetime, pytest, shop

        @pytest.mark.parametrize("to", ["a", "b"])
        def test_send(pysqlq_queue, to):
            shop.send.delay(to, when=datetime.date.min)
            (job,) = pysqlq_queue.enqueued(shop.send)
            assert (job.args, job.kwargs, job.queue) == ([to], {"when": datetime.date.min}, "mail")
            assert pysqlq_queue.work_off() == 1 and pysqlq_queue.enqueued() == []

        def test_the_client_is_put_back():
            assert "never.invalid" in shop.client.settings.database
        """,
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=3)
