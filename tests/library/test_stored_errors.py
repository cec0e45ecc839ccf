"""A step's error that a job has gone past is part of that job's history."""

import asyncio
import errno
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum
from types import SimpleNamespace

import pydantic
import pytest

from pysqlq import PysqlqError, StepError, current_job
from pysqlq.execution.stored_errors import error_as_json, error_from_json


class Declined(ValueError):
    def __init__(self, card, *, code):
        super().__init__(f"card {card} was declined")
        self.code = code
        self.response = SimpleNamespace(status_code=402, headers={"Authorization": "secret"})


class Code(Enum):
    FUNDS = 51


class Card(pydantic.BaseModel):
    number: int


class Bank:
    """It refuses the first few charges."""

    def __init__(self, refusals=1):
        self.calls, self.refusals = [], refusals

    def charge(self):
        self.calls.append("charge")
        if self.calls.count("charge") <= self.refusals:
            raise Declined(7, code=51)
        return "charged"

    def invoice(self):
        self.calls.append("invoice")
        return "invoiced"


def stored(client, handle):
    return [(step.name, step.state) for step in client.steps(handle.id)]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_fallback_is_taken_on_every_replay(client, is_async):
    bank, codes = Bank(), []

    def pay():
        job = current_job()
        try:
            paid = job.step("card", bank.charge)
        except Declined as error:
            codes.append((str(error), error.code, error.response.status_code))
            paid = job.step("invoice", bank.invoice)
        job.sleep("settle", 60)
        return paid

    async def apay():
        job = current_job()
        try:
            paid = await job.astep("card", bank.charge)
        except Declined as error:
            codes.append((str(error), error.code, error.response.status_code))
            paid = await job.astep("invoice", bank.invoice)
        await job.asleep("settle", 60)
        return paid

    handle = client.task(apay if is_async else pay, name="pay").delay()
    assert client.work_off(future=True) == 2
    assert (handle.wait(0), bank.calls) == ("invoiced", ["charge", "invoice"])
    assert codes == [("card 7 was declined", 51, 402)] * 2
    assert stored(client, handle) == [("card", "failed"), ("invoice", "done"), ("settle", "done")]
    assert "secret" not in repr(client.steps(handle.id))


def test_an_error_that_ends_the_attempt_is_not_stored(client):
    bank = Bank()
    handle = client.task(lambda: current_job().step("card", bank.charge), name="pay", retry_in=0).delay()
    client.work_off(raise_errors=False)
    assert (handle.wait(0), stored(client, handle)) == ("charged", [("card", "done")])


@pytest.mark.parametrize("sleeps_between", [False, True])
def test_a_loop_may_try_a_step_again_under_its_name(client, sleeps_between):
    bank, tries = Bank(refusals=2), []

    @client.task
    def pay():
        job = current_job()
        for number in range(5):
            with suppress(Declined):
                paid = job.step("card", bank.charge)
                break
            if sleeps_between:
                job.sleep(f"back off {number}", 10)
        tries.append(number)
        job.sleep("settle", 60)
        return paid

    handle = pay.delay()
    client.work_off(future=True)
    assert (handle.wait(0), bank.calls, set(tries)) == ("charged", ["charge"] * 3, {2} if sleeps_between else {0, 2})


def test_an_error_that_escapes_is_forgotten_unless_a_step_came_after_it(client):
    bank = Bank()

    @client.task(retry_in=0)
    def pay():
        job = current_job()
        try:
            return job.step("card", bank.charge)
        except Declined:
            with suppress(ZeroDivisionError):
                job.step("fallback", divmod, 1, 0)
            raise

    handle = pay.delay()
    assert client.work_off(raise_errors=False) == 2
    assert (handle.wait(0), stored(client, handle)) == ("charged", [("card", "done")])


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_an_error_that_escapes_after_a_later_step_fails_the_job_until_it_is_restarted_from_there(client, is_wrapped):
    bank, reserved = Bank(), []

    @client.task(retry_in=0)
    def pay():
        job = current_job()
        job.step("reserve", reserved.append, 1)
        try:
            return job.step("card", bank.charge)
        except Declined as error:
            job.step("release", bank.invoice)
            if is_wrapped:
                raise RuntimeError("the order is off") from error
            raise

    handle = pay.delay()
    assert client.work_off(raise_errors=False) == 1
    failed = client.get(handle.id)
    assert failed.state == "failed"
    assert all(part in failed.error for part in ('"card"', '"release"', 'restart="card"', "card 7 was declined"))
    with pytest.raises(PysqlqError, match='"cart"'):
        client.retry(handle.id, restart="cart")
    assert client.retry(handle.id, restart="card") == client.work_off() == 1
    assert (handle.wait(0), reserved) == ("charged", [1])
    assert stored(client, handle) == [("reserve", "done"), ("card", "done")]


def test_a_restart_from_a_step_keeps_signals_and_an_earlier_checkpoint(client):
    seen = []

    @client.task(max_attempts=1)
    def ship():
        job = current_job()
        seen.append(job.last_checkpoint)
        if job.last_checkpoint is None:
            job.checkpoint("packed")
        job.step("label", seen.append, job.receive("address"))
        raise ValueError

    handle = ship.delay()
    client.signal(handle, "address", "Elm Street")
    client.work_off(raise_errors=False)
    assert client.retry(state="failed", restart="address") == client.work_off(raise_errors=False) == 1
    assert seen == [None, "Elm Street", "packed", "Elm Street"]


def test_the_error_of_an_inner_step_is_stored_for_the_outer_one_too(local):
    bank = Bank()

    @local.task
    def pay():
        job = current_job()
        with suppress(Declined):
            return job.step("outer", job.step, "inner", bank.charge)
        job.sleep("settle", 60)
        return "gave up"

    handle = pay.delay()
    local.work_off(future=True)
    assert (handle.wait(0), bank.calls) == ("gave up", ["charge"])


def test_gathered_errors_and_a_step_that_the_job_gave_up_on_replay_too(local):
    bank, started = Bank(), []

    async def hang():
        started.append(1)
        await asyncio.Event().wait()

    @local.task
    async def pay():
        job = current_job()
        both = job.astep("card", bank.charge), job.astep("other", int)
        results = [repr(each) for each in await asyncio.gather(*both, return_exceptions=True)]
        try:
            await asyncio.wait_for(job.astep("slow", hang), 0.05)
        except TimeoutError:
            results.append(await job.astep("invoice", bank.invoice))
        await job.asleep("settle", 60)
        return results

    handle = pay.delay()
    local.work_off(future=True)
    assert handle.wait(0) == ["Declined('card 7 was declined')", "0", "invoiced"]
    assert (bank.calls, started) == (["charge", "invoice"], [1])


@pytest.mark.parametrize("is_lambda", [False, True])
def test_a_fallback_under_the_same_name_replays_each_error(local, is_lambda):
    calls = []

    def charge(provider):
        calls.append(provider)
        if provider != "c":
            raise Declined(7, code=provider)

    @local.task
    def pay():
        job, codes = current_job(), []
        for provider in "abc":
            try:
                job.step("pay", lambda: charge(provider)) if is_lambda else job.step("pay", charge, provider)  # noqa: B023
                break
            except Declined as error:
                codes.append(error.code)
        job.sleep("settle", 60)
        return provider, codes

    handle = pay.delay()
    local.work_off(future=True)
    assert (handle.wait(0), calls) == (("c", ["a", "b"]), ["a", "b", "c"])


def test_a_loop_that_runs_out_of_tries_has_them_all_again_in_the_next_attempt(local):
    bank, numbers = Bank(refusals=4), []

    @local.task(retry_in=0)
    def pay():
        for number in range(3):
            with suppress(Declined):
                return current_job().step("card", lambda each: numbers.append(each) or bank.charge(), number)
        raise RuntimeError("gave up")

    handle = pay.delay()
    local.work_off(raise_errors=False)
    assert (handle.wait(0), numbers) == ("charged", [0, 1, 2, 0, 1])


@pytest.mark.parametrize("style", ["pool", "tasks", "threads"])
def test_an_error_among_parallel_steps_is_retried_though_its_siblings_went_on(client, style):
    calls = []

    def upload(part):
        calls.append(part)
        if part in (0, 2) and calls.count(part) == 1:
            raise OSError(part)

    def in_pool():
        job = current_job()
        with ThreadPoolExecutor(1) as pool:
            for each in [pool.submit(job.step, f"part {part}", upload, part) for part in range(4)]:
                each.result()

    async def gathered():
        job, turn = current_job(), asyncio.Semaphore()

        async def one(part):
            async with turn:
                arguments = f"part {part}", upload, part
                await (job.astep(*arguments) if style == "tasks" else asyncio.to_thread(job.step, *arguments))

        if errors := list(filter(None, await asyncio.gather(*map(one, range(4)), return_exceptions=True))):
            raise errors[0]

    handle = client.task(in_pool if style == "pool" else gathered, name="upload", retry_in=0).delay()
    assert client.work_off(raise_errors=False) == 2
    assert (client.get(handle.id).state, calls) == ("finished", [0, 1, 2, 3, 0, 2])


@pytest.mark.parametrize("start", [asyncio.create_task, asyncio.to_thread])
def test_a_fallback_in_another_task_or_thread_is_no_sibling(local, start):
    bank = Bank()

    @local.task(retry_in=0)
    async def pay():
        job = current_job()

        def run(*step):
            return start(job.step, *step) if start is asyncio.to_thread else start(job.astep(*step))

        try:
            await run("card", bank.charge)
        except Declined:
            await run("release", bank.invoice)
            raise

    handle = pay.delay()
    assert local.work_off(raise_errors=False) == 1
    assert 'restart="card"' in local.get(handle.id).error


def test_a_step_that_was_cancelled_is_never_run_by_a_replay(local, monkeypatch):
    monkeypatch.setattr("pysqlq.execution.steps._MARGIN", 0)
    started = []

    async def hang():
        started.append(1)
        timeouts[-1].reschedule(0)
        await asyncio.Event().wait()

    @local.task
    async def pay():
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                timeouts.append(timeout)
                await current_job().astep("card", hang)
        await current_job().asleep("settle", 60)

    timeouts = []
    pay.delay()
    with pytest.raises(StepError, match=r'cancelled step "card".*restart="card"'):
        local.work_off(future=True)
    assert started == [1]


def test_a_misuse_that_the_job_catches_is_not_stored(local):
    @local.task
    def task():
        job = current_job()
        with suppress(StepError):
            job.step("a", job.step, "", int)
        job.step("b", int)

    handle = task.delay()
    local.work_off()
    assert stored(local, handle) == [("b", "done")]


def raised_by(action):
    with pytest.raises(BaseException) as caught:
        action()
    return caught.value


def made_inside_a_function():
    class Unshared(KeyError):
        pass

    return Unshared("key")


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "facts"),
    [
        (FileNotFoundError(errno.ENOENT, "No such file", "a.txt"), ("errno", "filename", "args")),
        (KeyError(("a", 1), Code.FUNDS), ("args",)),
        (Declined(7, code=Code.FUNDS), ("code",)),
        (raised_by(b"\xff".decode), ("start", "reason")),
        (raised_by(lambda: json.loads("{")), ("pos", "lineno")),
        (subprocess.CalledProcessError(3, ["ls"], b"out"), ("returncode", "cmd", "output")),
        (raised_by(lambda: Card(number="x")), ("title",)),
        (made_inside_a_function(), ("args",)),
        (ValueError("\0\udc80" * 9000, object()), ()),
        (Unprintable(), ()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_an_error_comes_back_as_its_class_with_its_facts(error, facts):
    again = error_from_json(json.loads(json.dumps(error_as_json(error))))
    assert isinstance(again, type(error))
    assert [getattr(again, name) for name in facts] == [getattr(error, name) for name in facts]


def test_an_error_comes_back_with_its_cause_and_the_start_of_long_output():
    error = subprocess.CalledProcessError(1, "ls", stderr=b"no space" * 100_000)
    error.__cause__ = OSError(errno.ENOSPC, "full")
    again = error_from_json(error_as_json(error))
    assert (again.stderr[:8], again.__cause__.errno) == (b"no space", errno.ENOSPC)


def test_a_group_comes_back_with_its_errors():
    again = error_from_json(error_as_json(ExceptionGroup("two", [KeyError("k"), ExceptionGroup("one", [OSError()])])))
    assert (again.subgroup(KeyError).exceptions[0].args, bool(again.subgroup(OSError))) == (("k",), True)


def test_a_class_that_is_not_loaded_is_stood_in_for_and_never_imported():
    text = error_as_json(Declined(7, code=51)) | {"error": "antigravity:Declined"}
    again = error_from_json(text)
    assert isinstance(again, ValueError) and (type(again).__name__, again.code) == ("Declined", 51)
    assert "antigravity" not in sys.modules
