"""Children, joins, the first of several signals, and progress, as a task's code sees them."""

import asyncio
import itertools
import threading
from contextlib import suppress

import pydantic
import pytest

from pysqlq import Client, JobFailed, Progress, StepError, current_job
from tests.support.database import wait_until


class Receipt(pydantic.BaseModel):
    number: int


@pydantic.dataclasses.dataclass
class Size:
    width: int


def double(number):
    return 2 * number


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("keeps_history", [False, True])
def test_a_parent_joins_its_children_and_spawns_them_once(client, db, is_async, keeps_history):
    child, spawned = client.task(lambda number: spawned.append(number) or 2 * number, name="child"), []

    def parent():
        job = current_job()
        first = job.step("first", child.delay, 1)
        others = job.step("others", lambda: [child.delay(number) for number in (2, 3)])
        job.sleep("until they are long gone", 60)
        results.append((job.join("one", first), job.join("all", [*others[::-1], first.id]), job.join("none", [])))

    async def aparent():
        job = current_job()
        first = await job.astep("first", child.adelay, 1)
        others = await job.astep("others", lambda: [child.delay(number) for number in (2, 3)])
        await job.asleep("until they are long gone", 60)
        one = await job.ajoin("one", first)
        results.append((one, await job.ajoin("all", [*others[::-1], first.id]), await job.ajoin("none", [])))

    results = []
    client.task(aparent if is_async else parent, name="parent").delay()
    db.store.publish({"settings": {"preserve_finished_jobs": keeps_history}})
    client.work_off()
    db.store.clear_finished(0, 100)
    assert sum(db.counts().values()) == 1
    client.work_off(future=True)
    assert (results, sorted(spawned)) == ([(2, [6, 4, 2], [])], [1, 2, 3])
    db.store.clear_finished(0, 100)
    db.follow_up()
    assert not db.rows_left()


def test_a_failed_child_fails_its_parent_and_retrying_both_works(client):
    is_broken = [True]
    child = client.task(lambda: 1 / (not is_broken[0]), name="child", max_attempts=1)
    parent = client.task(
        lambda: current_job().join("all", [current_job().step("spawn", child.delay)]), name="parent", max_attempts=1
    ).delay()
    client.work_off(raise_errors=False)
    assert f"JobFailed: job {parent.id + 1} (child) failed: ZeroDivisionError" in client.get(parent.id).error
    is_broken[0] = False
    assert client.retry(parent.id + 1) == client.retry(parent.id) == 1
    client.work_off()
    assert parent.wait(0) == [1]


def test_a_failed_join_that_the_parent_has_gone_past_stays_failed(client):
    child = client.task(double, queue="unserved")

    @client.task
    def parent():
        job = current_job()
        try:
            return job.join("child", job.step("spawn", child.delay, 1))
        except JobFailed as error:
            job.receive("go")
            return str(error)

    handle = parent.delay()
    client.work_off(queues=["default"])
    assert f"has joined to end, such as job {handle.id + 1}" in client.why_waiting(client.get(handle.id))
    client.cancel(handle.id + 1)
    client.work_off()
    client.retry(handle.id + 1)
    client.work_off()
    client.signal(handle, "go")
    client.work_off()
    assert handle.wait(0).endswith("double) was cancelled")


def test_a_join_times_out_and_a_cancelled_parent_leaves_its_child(client):
    child = client.task(double, queue="unserved")

    @client.task
    def parent():
        job = current_job()
        handle = job.step("spawn", child.delay, 1)
        with suppress(TimeoutError):
            job.join("soon", handle, timeout="1 hour")
        job.join("at all", handle)

    handle = parent.delay()
    assert client.work_off(queues=["default"]) == client.run_now(handle.id) == client.work_off(queues=["default"]) == 1
    assert [step.state for step in client.steps(handle.id)] == ["done", "failed", "waiting"]
    assert client.cancel(handle.id) == 1
    assert client.get(handle.id + 1).state == "ready"


def test_a_join_gives_a_batch_s_progress_and_none_for_a_skipped_job(client):
    child = client.task(double)

    def spawn():
        with client.batch("pages") as batch:
            (first,) = batch.add(child.job(1))
        return [batch, child.using(after=first, when="failed").delay(2)]

    handle = client.task(lambda: current_job().join("all", current_job().step("spawn", spawn)), name="parent").delay()
    client.work_off()
    progress, skipped = handle.wait(0)
    assert isinstance(progress, Progress) and (progress.name, progress.finished, skipped) == ("pages", 1, None)


@pytest.mark.parametrize("is_async", [False, True])
def test_the_first_of_several_signals_is_the_same_on_every_replay(client, is_async):
    seen = []

    def decide():
        job = current_job()
        with suppress(TimeoutError):
            seen.append(job.receive_any("decision", ["approve", "reject"], timeout=60))
        seen.append(job.receive_any("late decision", ("approve", "reject")))
        return job.receive("approve")

    async def adecide():
        job = current_job()
        with suppress(TimeoutError):
            seen.append(await job.areceive_any("decision", ["approve", "reject"], timeout=60))
        seen.append(await job.areceive_any("late decision", ("approve", "reject")))
        return await job.areceive("approve")

    handle = client.task(adecide if is_async else decide, name="decide").delay()
    assert client.work_off() == client.run_now(handle.id) == client.work_off() == 1
    for signal, payload in [("other", 0), ("reject", (1,)), ("approve", 2)]:
        client.signal(handle, signal, payload)
        assert client.work_off() == (signal != "other")
    assert (seen, handle.wait(0)) == ([("reject", (1,))] * 2, 2)


def test_values_are_rebuilt_by_their_types(local):
    seen = []

    def charge() -> Receipt:
        return Receipt(number=1)

    @local.task
    def measure() -> Size:
        return Size(2)

    @local.task
    def order():
        job = current_job()
        child = job.step("spawn", measure.delay)
        seen.append(
            [
                job.step("charge", charge),
                job.join("one", child, returns=Size),
                job.join("all", [child], returns=Size),
                job.receive("paid", returns=Receipt),
                job.receive_any("any", ["paid"], returns=Receipt),
            ]
        )
        job.sleep("replay", 60)

    local.signal(order.delay(), "paid", Receipt(number=3))
    local.work_off(future=True)
    assert seen == [[Receipt(number=1), Size(2), [Size(2)], Receipt(number=3), ("paid", Receipt(number=3))]] * 2


def test_a_step_keeps_a_value_that_does_not_fit_its_annotation(local):
    def charge() -> Receipt:
        return "skipped"

    handle = local.task(lambda: current_job().step("charge", charge), name="order").delay()
    local.work_off()
    assert handle.wait(0) == "skipped"


def test_results_that_are_too_large_together_fail_the_join(client):
    child = client.task(lambda: "x" * 800_000, name="child")
    spawn = lambda: [child.delay() for _ in range(3)]  # noqa: E731
    client.task(lambda: current_job().join("all", current_job().step("spawn", spawn)), name="parent").delay()
    with pytest.raises(StepError, match="join fewer jobs at a time"):
        client.work_off()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda job: job.join("j", "7"), "takes handles or ids of jobs, not a str"),
        (lambda job: job.join("j", [0]), "takes handles or ids of jobs, not 0"),
        (lambda job: job.join("j", job.id), "its own job"),
        (lambda job: job.join("j", range(5, 10**12)), "more than 10,000 jobs"),
        (lambda job: job.receive_any("r", "approve"), "list"),
        (lambda job: job.receive_any("r", []), "1 to 100"),
        (lambda job: job.set_progress(object()), "progress must be a JSON value"),
        (lambda job: job.set_progress(float("nan")), "progress must be a JSON value"),
        (lambda job: job.set_progress("é" * 40_000), "larger than 65536 bytes"),
    ],
)
def test_a_misuse_names_the_cause(local, misuse, message):
    local.task(lambda: misuse(current_job()), name="task").delay()
    with pytest.raises(StepError, match=message):
        local.work_off()


@pytest.mark.parametrize("other", [lambda job: job.areceive("reject"), lambda job: job.asleep("reject", 60)])
@pytest.mark.parametrize("combine", [asyncio.gather, lambda *waits: asyncio.wait(waits, return_when="FIRST_COMPLETED")])
def test_waits_that_overlap_are_refused_by_name(local, other, combine):
    @local.task
    async def decide():
        await combine(*map(asyncio.create_task, [current_job().areceive("approve"), other(current_job())]))

    handle = decide.delay()
    with pytest.raises(StepError, match=r'"approve" and "reject" overlap.*receive_any'):
        local.work_off()
    assert local.get(handle.id).state == "failed"


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_gathered_step_ends_before_its_run_does_and_is_not_repeated(local, in_thread):
    events, has_failed = [], threading.Event()

    async def fail():
        await asyncio.to_thread(wait_until, lambda: events)
        if not has_failed.is_set():
            asyncio.get_running_loop().call_later(0.05, has_failed.set)
            raise ValueError

    def slow():
        events.append("begins")
        has_failed.wait(60)
        events.append("ends")

    @local.task(retry_in=0)
    async def both():
        job = current_job()
        assert job.attempt == 1 or events == ["begins", "ends"]
        beside = asyncio.to_thread(job.step, "slow", slow) if in_thread else job.astep("slow", asyncio.to_thread, slow)
        await asyncio.gather(beside, job.astep("fail", fail))

    handle = both.delay()
    assert local.work_off(raise_errors=False) == 2
    assert (local.get(handle.id).state, events) == ("finished", ["begins", "ends"])


def test_a_step_that_a_finished_job_leaves_behind_is_cancelled(local):
    events = []

    async def hang():
        try:
            events.append("begins")
            await asyncio.Event().wait()
        finally:
            events.append("ends")

    @local.task
    async def task():
        left = asyncio.create_task(current_job().astep("hang", hang))
        await asyncio.to_thread(wait_until, lambda: events)
        return left.done()

    local.on("success")(lambda *_: events.append("success"))
    task.delay()
    local.work_off()
    assert events == ["begins", "ends", "success"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_watcher_sees_progress_and_the_ending(client, is_async):
    seen = []

    @client.task
    def copy():
        for row in range(1, 20_001):
            current_job().set_progress({"done": row, "total": 40_000})
        wait_until(lambda: ("claimed", {"done": 20_000, "total": 40_000}) in seen)
        current_job().set_progress(1.0)

    async def awatch():
        async for job in handle.awatch(60):
            seen.append((job.state, job.progress))

    def watch():
        for job in handle.watch(60):
            seen.append((job.state, job.progress))

    handle = copy.delay()
    watcher = threading.Thread(target=(lambda: asyncio.run(awatch())) if is_async else watch)
    watcher.start()
    wait_until(lambda: seen)
    client.work_off()
    watcher.join()
    assert (seen[0], seen[-1]) == (("ready", None), ("finished", 1.0))
    assert all(one != other for one, other in itertools.pairwise(seen))
    assert [job.state for job in client.watch(handle.id)] == ["finished"]


def test_progress_lasts_through_waits_and_a_failure_and_a_restart_forgets_it(client):
    @client.task(max_attempts=1)
    def task():
        current_job().set_progress("é\0'")
        current_job().receive("go")
        current_job().set_progress([2])
        raise ValueError

    handle = task.delay()
    client.work_off()
    assert client.get(handle.id).progress == "é\0'"
    with pytest.raises(TimeoutError, match="still blocked"):
        list(handle.watch(0))
    client.signal(handle, "go")
    client.work_off(raise_errors=False)
    assert [(job.state, job.progress) for job in handle.watch()] == [("failed", [2])]
    client.retry(handle.id, restart=True)
    assert client.get(handle.id).progress is None


def test_a_workflow_runs_inline():
    local = Client(delay_jobs=False)
    child = local.task(double)

    @local.task
    def parent():
        job = current_job()
        job.set_progress(0.5)
        return job.join("all", job.step("spawn", lambda: [child.delay(number) for number in (1, 2)]))

    handle = parent.delay()
    assert [(job.state, job.result) for job in handle.watch()] == [("finished", [2, 4])]
