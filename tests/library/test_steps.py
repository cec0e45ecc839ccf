"""Steps, checkpoints, sleeps and signals as a task's code sees them, under work_off and inline."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pytest

from pysqlq import ArgumentError, Client, ConfigError, StepError, current_job


@pytest.mark.parametrize("is_async", [False, True])
def test_a_job_replays_its_steps_through_sleeps_signals_and_errors(client, is_async):
    calls, seen = [], []

    def create(user, *, name):
        calls.append(user)
        return date(2027, 1, user), (name, None)

    async def acreate(user, *, name):
        return create(user, name=name)

    def onboard(user):
        job = current_job()
        seen.append(job.step("create", create, user, name="ada"))
        with suppress(Exception):
            job.sleep("settle", timedelta(hours=1))
        job.sleep("again", "2 days")
        plan = job.receive("chose", timeout=timedelta(days=3))
        for row in range(job.last_checkpoint or 0, 4):
            calls.append("01"[row] if job.attempt == 1 else row)  # The first attempt fails at the third row.
            job.checkpoint(row + 1)
        return plan, job.last_checkpoint

    async def aonboard(user):
        job = current_job()
        seen.append(await job.astep("create", acreate, user, name="ada"))
        with suppress(Exception):
            await job.asleep("settle", timedelta(hours=1))
        await job.asleep("again", "2 days")
        plan = await job.areceive("chose", timeout=timedelta(days=3))
        for row in range(job.last_checkpoint or 0, 4):
            calls.append("01"[row] if job.attempt == 1 else row)  # The first attempt fails at the third row.
            await job.acheckpoint(row + 1)
        return plan, job.last_checkpoint

    handle = client.task(aonboard if is_async else onboard, name="onboard", retry_in=0).delay(7)
    assert (client.work_off(), client.work_off()) == (1, 0)
    assert client.why_waiting(client.get(handle.id)).startswith('it sleeps at "settle" until 20')
    assert client.work_off(future=True) == 2
    job = client.get(handle.id)
    assert (job.state, job.attempts) == ("blocked", 0)
    assert client.why_waiting(job).startswith('it waits for the signal "chose" until 20')
    asyncio.run(client.asignal(handle, "chose", ("pro",))) if is_async else client.signal(handle.id, "chose", ("pro",))
    assert client.work_off(raise_errors=False) == 2
    assert (handle.wait(0), calls, client.get(handle.id).attempts) == ((("pro",), 4), [7, "0", "1", 2, 3], 2)
    assert seen == [(date(2027, 1, 7), ("ada", None))] * 5
    assert [step.name for step in client.steps(handle.id)] == [None, "create", "settle", "again", "chose"]


def test_a_timeout_replays_though_the_signal_came_late_and_a_restart_forgets_it(client):
    seen = []

    @client.task(max_attempts=1)
    def choose():
        try:
            seen.append(current_job().receive("chose", timeout=60))
        except TimeoutError:
            seen.append("timed out")
        raise ValueError

    job_id = choose.delay().id
    client.work_off()
    assert client.run_now(job_id) == client.work_off(raise_errors=False) == 1
    client.signal(job_id, "chose", "late")
    assert client.retry(job_id) == client.work_off(raise_errors=False) == 1
    assert client.retry(state="failed", restart=True) == client.work_off() == 1
    client.signal(job_id, "chose")
    client.work_off(raise_errors=False)
    assert seen == ["timed out", "timed out", None]


def test_a_signal_is_part_of_the_transaction(client, db):
    handle = client.task(lambda: current_job().receive("go"), name="task").delay()
    connection = db.application_connection()
    for payload, end in [("undone", connection.rollback), ("kept", connection.commit)]:
        client.signal(handle, "go", payload, connection=connection)
        end()
    client.work_off()
    assert handle.wait(0) == "kept"
    client.signal(handle, "go", "after the end")
    with pytest.raises(ConfigError, match="signal's name must be text"):
        client.signal(handle, "")
    with pytest.raises(ConfigError, match="job's id must be a whole number"):
        client.signal("7", "go")
    with pytest.raises(ArgumentError, match="can't be stored"):
        client.signal(handle, "go", object())


async def later():
    pass


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda job: [job.step("a", int), job.sleep("a", 0)], 'the name "a" is used twice'),
        (lambda job: job.step("", int), "name of a step must be text"),
        (lambda job: job.receive("x" * 256), "at most 255 bytes"),
        (lambda job: job.step("a", object), 'the value of step "a" can\'t be stored'),
        (lambda job: job.checkpoint("x" * 3_000_000), "the checkpoint can't be stored: the value is larger"),
        (lambda job: job.step("a", later), "astep"),
        (lambda job: job.sleep("a", None), "duration of a sleep must be a number of seconds"),
        (lambda job: job.sleep("a", float("nan")), "duration of a sleep must be a number of seconds"),
        (lambda job: job.sleep("a", datetime(2027, 1, 1)), "time zone"),
        (lambda job: job.complete(), "transactional=True"),
    ],
)
def test_a_misuse_fails_the_job_at_once_and_names_the_cause(local, misuse, message):
    handle = local.task(lambda: misuse(current_job()), name="task").delay()
    with pytest.raises(StepError, match=message):
        local.work_off()
    assert local.get(handle.id).state == "failed"


def test_a_release_that_gives_a_name_to_another_kind_is_told(local):
    @local.task
    def changed():
        job = current_job()
        job.sleep("a", 0) if job.attempt == 1 else job.step("a", int)
        raise ValueError

    changed.delay()
    with pytest.raises(ValueError):
        local.work_off()
    with pytest.raises(StepError, match="something other than a step"):
        local.work_off(future=True)


def test_a_step_that_raised_may_be_tried_again_and_a_past_time_is_no_sleep(local):
    @local.task
    def task():
        job = current_job()
        job.sleep("past", datetime(2020, 1, 1, tzinfo=UTC))
        with suppress(StopIteration):
            job.step("a", next, iter(()))
        with pytest.raises(TimeoutError):
            job.receive("poll", timeout=0)
        return job.step("a", int, "7")

    handle = task.delay()
    assert local.work_off() == 1 and handle.wait(0) == 7


def test_a_suspension_that_is_swallowed_or_wrapped_still_sleeps_and_fires_no_hook(local):
    seen = []
    local.on("success")(lambda job: seen.append("success"))
    local.on("error")(lambda job, error: seen.append("error"))

    @local.task
    def swallowing():
        with suppress(BaseException):
            current_job().sleep("nap", 60)
        with suppress(BaseException):
            current_job().step("next", seen.append, "step")

    @local.task
    async def grouped():
        async with asyncio.TaskGroup() as group:
            group.create_task(current_job().asleep("nap", 60))

    swallowing.delay(), grouped.delay()
    assert local.work_off() == 2 and seen == [] and {job.state for job in local.jobs()} == {"scheduled"}
    assert local.work_off(future=True) == 2 and seen == ["step", "success", "success"]


def test_a_cancel_stops_a_job_at_its_next_step_once_that_is_stored(client):
    ran = []

    @client.task
    def task():
        job = current_job()
        job.step("cancel", client.cancel, job.id)
        job.step("next", ran.append, "next")

    job_id = task.delay().id
    client.work_off()
    assert (client.get(job_id).state, ran, [step.value for step in client.steps(job_id)]) == ("cancelled", [], ["1"])
    client.retry(job_id), client.work_off()
    assert (client.get(job_id).state, ran) == ("finished", ["next"])


def test_inline_a_sleep_passes_a_receive_times_out_and_complete_gives_the_result():
    client = Client(delay_jobs=False)

    @client.task(transactional=True)
    def task(timeout):
        job = current_job()
        job.sleep("nap", "3 days")
        job.checkpoint(job.step("a", tuple, [1]))
        with pytest.raises(TimeoutError):
            job.receive("go", timeout=timeout)
        job.complete(result=job.last_checkpoint)

    handle = task.delay(5)
    client.signal(handle, "go")
    assert handle.wait() == (1,)
    with pytest.raises(StepError, match="inline can't wait"):
        task.delay(None)
