"""Errors that reach the queue inside exception groups."""

import asyncio

import pytest

from pysqlq import Client, JobTimeout, Snooze, StepError, current_job

RULES = {"retry_on": (ConnectionError, StepError), "discard_on": LookupError, "retry_in": 100}
FAILED, RETRIED, DISCARDED = ("failed", 1, 0), ("scheduled", 1, 100), None


def group(*errors):
    return BaseExceptionGroup("several", errors)


def raising(client, error, name="raising", **rules):
    def run():
        raise error

    return client.task(run, name=name, **rules)


async def raise_in_task_group(error):
    async def part():
        raise error

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(part())


def fate(db, job_id):
    """The state, the attempts used, and the wait to the nearest 100 s."""
    job = db.job(job_id)
    return job and (job.state, job.attempts, round((job.run_at - job.created_at).total_seconds(), -2))


def test_the_weightiest_error_of_a_group_decides(db, client):
    cases = [
        (group(ConnectionError()), RULES, RETRIED),
        (group(group(KeyError()), group(group(IndexError()))), RULES, DISCARDED),
        (group(Snooze(200), group(Snooze(300))), RULES, ("scheduled", 0, 300)),
        (group(KeyError(), group(ConnectionError())), RULES, RETRIED),
        (group(KeyError(), ValueError()), RULES, FAILED),
        (group(KeyError(), ValueError()), RULES | {"retry_on": None}, RETRIED),
        (group(ConnectionError(), ValueError()), RULES, FAILED),
        (group(ConnectionError(), StepError()), RULES, FAILED),
        (group(KeyError(), Snooze(200)), RULES, ("scheduled", 0, 200)),
        (group(Snooze(200), ConnectionError()), RULES, RETRIED),
        (group(Snooze(200), KeyError(), JobTimeout()), RULES | {"retry_on": JobTimeout}, RETRIED),
        (group(JobTimeout(), Snooze(200)), {"discard_on": JobTimeout}, ("scheduled", 0, 200)),
        (group(Snooze(200)), {"discard_on": Exception}, ("scheduled", 0, 200)),
        (group(ValueError()), RULES | {"retry_on": ExceptionGroup}, RETRIED),
        (group(ValueError()), {"discard_on": ExceptionGroup}, DISCARDED),
    ]
    ids = [raising(client, error, f"case{n}", **rules).delay().id for n, (error, rules, _) in enumerate(cases)]
    client.work_off(raise_errors=False)
    assert [fate(db, job_id) for job_id in ids] == [expected for *_, expected in cases]


@pytest.mark.any_database
def test_hooks_and_the_stored_error_have_the_whole_group_and_retry_in_has_its_error(client):
    lost, seen = ConnectionError("lost"), []
    errors = group(KeyError("gone"), lost)
    client.on("error")(lambda job, error: seen.append(error))
    rules = RULES | {"retry_in": lambda attempt, error: seen.append(error)}
    job = raising(client, errors, **rules).delay()
    raising(client, errors, "by its group", **rules | {"retry_on": ExceptionGroup}).delay()
    for _ in range(2):
        with pytest.raises(ExceptionGroup):
            client.work_off()
    assert seen == [errors, lost, errors, errors]
    assert all(text in client.get(job.id).error for text in ("KeyError: 'gone'", "ConnectionError: lost"))


@pytest.mark.any_database
def test_a_sleep_or_a_cancel_in_a_group_outweighs_a_snooze_and_a_discard(db, client):
    @client.task(**RULES)
    def mixed(how):
        job = current_job()
        try:
            job.sleep("nap", 500) if how == "sleep" else job.step("cancel", client.cancel, job.id)
        except BaseException as error:
            raise group(KeyError(), Snooze(200), group(error)) from None

    sleeping, cancelled = mixed.delay("sleep"), mixed.delay("cancel")
    client.work_off()
    assert (fate(db, sleeping.id), db.state(cancelled.id)) == (("scheduled", 0, 500), "cancelled")


@pytest.mark.any_database
def test_an_around_hooks_own_task_group_changes_nothing(db, client):
    strays = []
    client.on_thread_error(strays.append)

    @client.around
    async def with_helpers(job):
        async with asyncio.TaskGroup():
            yield

    @client.task(**RULES)
    async def call(is_early):
        await raise_in_task_group(Snooze(200) if is_early else ConnectionError())

    jobs = [call.delay(True), call.delay(False)]
    asyncio.run(client.awork_off(raise_errors=False))
    assert ([fate(db, job.id) for job in jobs], strays) == ([("scheduled", 0, 200), RETRIED], [])


def test_inline_a_group_fires_the_hooks_that_its_error_would():
    client, events = Client(delay_jobs=False), []
    for event in ("error", "failure"):
        client.on(event)(lambda job, error, event=event: events.append(f"{event} of {job.task}"))
    with pytest.raises(ExceptionGroup):
        raising(client, group(KeyError()), "discarded", **RULES).delay()
    with pytest.raises(Snooze):
        raising(client, group(Snooze(1)), "snoozed").delay()
    assert events == ["error of discarded"]


IN_A_WORKER = """
ERRORS = {"lost": ConnectionError(), "early": Snooze(200), "gone": KeyError()}
RULES = {"retry_on": ConnectionError, "discard_on": LookupError, "retry_in": 100}

@client.task(**RULES)
def in_thread(name):
    raise ExceptionGroup("one", [ERRORS[name]])

@client.task(**RULES)
async def on_loop(name):
    async def part():
        raise ERRORS[name]

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(asyncio.sleep(3600))
        tasks.create_task(part())
"""


@pytest.mark.no_dispatcher
def test_a_worker_looks_into_groups_in_its_threads_and_on_its_loop(site, db):
    site.extend_app(IN_A_WORKER)
    ids = [db.enqueue(task, [name]) for task in ("in_thread", "on_loop") for name in ("lost", "early", "gone")]
    site.work_off()
    assert [fate(db, job_id) for job_id in ids] == [RETRIED, ("scheduled", 0, 200), DISCARDED] * 2
