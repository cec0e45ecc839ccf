import pytest

from pysqlq import ConfigError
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
    for event in EVENTS:
        divide.on(event)(lambda *_: [][0])
    good, bad = divide.delay(1), divide.delay(0)
    client.work_off(raise_errors=False)
    assert good.wait() == 1
    assert client.get(bad.id).error.startswith("ZeroDivisionError")
    assert [type(error) for error in reported] == [IndexError] * 12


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
