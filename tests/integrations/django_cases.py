"""Run by test_django.py, inside a copy of the example project."""

from contextlib import suppress
from datetime import UTC, timedelta

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.db import transaction
from django.tasks import TaskResultStatus, default_task_backend, signals, task
from django.tasks.exceptions import TaskResultDoesNotExist
from django.utils import timezone, translation

from pysqlq import Limit, RecordGone, current_job
from pysqlq.contrib.django import client, rules

pytestmark = pytest.mark.django_db

ran = []


@task
def record(label):
    ran.append(label)
    return 1 / len(label), label


@task(takes_context=True)
@rules(max_attempts=3, retry_in=0, limit=Limit(key="until"))
def stubborn(context, until):
    if context.attempt < until:
        raise KeyError(context.attempt)
    return [error.exception_class_path for error in context.task_result.errors]


@task
async def count_users():
    return await User.objects.acount()


@task(backend="old")
def legacy():
    return "done"


@client.task
def greet(user):
    return user.username


def test_a_result_goes_from_ready_to_successful():
    result = record.enqueue("ab")
    assert (result.status, result.attempts, result.backend) == (TaskResultStatus.READY, 0, "default")
    client.work_off()
    result.refresh()
    assert (result.status, result.return_value, result.attempts) == (TaskResultStatus.SUCCESSFUL, [0.5, "ab"], 1)
    assert result.enqueued_at <= result.started_at <= result.finished_at
    assert record.get_result(result.id).args == ["ab"]
    for missing in ("0", "nonsense"):
        with pytest.raises(TaskResultDoesNotExist):
            default_task_backend.get_result(missing)


def test_a_higher_priority_runs_first_and_run_after_waits():
    ran.clear()
    later = timezone.now() + timedelta(hours=1)
    deferred = record.using(run_after=later, priority=100).enqueue("deferred")
    for priority in (-5, 50, 0):
        record.using(priority=priority).enqueue(str(priority))
    client.work_off()
    assert ran == ["50", "0", "-5"]
    found = record.get_result(deferred.id)
    assert (found.status, found.task.run_after, found.task.priority) == (TaskResultStatus.READY, later, 100)


def test_a_task_fails_at_its_first_error():
    result = record.enqueue("")
    client.work_off(raise_errors=False)
    result.refresh()
    (error,) = result.errors
    assert (result.status, error.exception_class) == (TaskResultStatus.FAILED, ZeroDivisionError)
    assert error.traceback.startswith("Traceback") and "in record" in error.traceback


def test_rules_give_retries_with_an_error_for_each_attempt():
    succeeding, failing = stubborn.enqueue(3), stubborn.enqueue(9)
    client.work_off(raise_errors=False)
    for result in (succeeding, failing):
        result.refresh()
    assert succeeding.return_value == ["builtins.KeyError"] * 2
    assert (failing.status, failing.attempts, len(failing.errors)) == (TaskResultStatus.FAILED, 3, 3)


def test_async_tasks_and_aenqueue():
    User.objects.create(username="ada")
    result = async_to_sync(count_users.aenqueue)()
    client.work_off()
    assert async_to_sync(count_users.aget_result)(result.id).return_value == 1


def test_signals():
    seen = []

    def receiver(task_result, **_):
        seen.append((task_result.status.name, len(task_result.errors)))

    for signal in (signals.task_enqueued, signals.task_started, signals.task_finished):
        signal.connect(receiver)
    for label in ("a", ""):
        record.enqueue(label)
        client.work_off(raise_errors=False)
    assert seen == [("READY", 0), ("RUNNING", 0), ("SUCCESSFUL", 0), ("READY", 0), ("RUNNING", 0), ("FAILED", 1)]


def test_enqueue_joins_atomic():
    with suppress(KeyError), transaction.atomic():
        record.enqueue("undone")
        client.enqueue_all(client.job("other") for _ in range(4500))
        raise KeyError
    assert list(client.jobs()) == []


def test_models_are_arguments_of_pysqlqs_own_tasks():
    user = User.objects.create(username="ada")
    job = async_to_sync(greet.adelay)(user)
    User.objects.update(username="grace")
    client.work_off()
    assert job.wait() == "grace"
    greet.delay(user)
    user.delete()
    with pytest.raises(RecordGone, match=r"auth\.user"):
        client.work_off()


def test_a_task_moves_over_from_another_backend():
    assert legacy.enqueue().return_value == "done"
    result = legacy.using(backend="default").enqueue()
    assert client.work_off() == 1
    result.refresh()
    assert result.return_value == "done"


def test_a_queue_in_its_own_database_waits_for_the_commit(settings, tmp_path, django_capture_on_commit_callbacks):
    settings.PYSQLQ = {"database": f"sqlite:///{tmp_path}/queue.db"}
    with django_capture_on_commit_callbacks(execute=True):
        result = record.enqueue("kept")
        with suppress(KeyError), transaction.atomic():
            record.enqueue("undone")
            raise KeyError
        assert list(client.jobs()) == []
    assert [job.id for job in client.jobs()] == [int(result.id)]
    assert client.work_off() == 1


def test_jobs_can_run_inline(settings):
    settings.PYSQLQ = {"delay_jobs": False}
    assert record.enqueue("ab").return_value == [0.5, "ab"]


@pytest.fixture
def pysqlq_client():
    return client


def test_the_fixture_works_here_too(pysqlq_queue):
    record.enqueue("a")
    assert [job.args for job in pysqlq_queue.enqueued()] == [["a"]]


def active():
    return [translation.get_language(), timezone.get_current_timezone_name()]


def go_abroad(fail):
    found = active()
    translation.activate("de")
    timezone.activate("Asia/Tokyo")
    if fail:
        raise KeyError
    return found


async def go_abroad_async(fail):
    return go_abroad(fail)


ABROAD = {
    "plain": client.task(go_abroad, name="abroad", max_attempts=1).delay,
    "async": client.task(go_abroad_async, name="abroad async", max_attempts=1).delay,
    "django": task(go_abroad).enqueue,
    "django async": task(go_abroad_async).enqueue,
}


@pytest.mark.parametrize("enqueue", ABROAD.values(), ids=ABROAD)
def test_a_language_and_zone_stay_with_whoever_activated_them(settings, enqueue):
    defaults = active()
    for language, zone in (("fr", "Europe/Paris"), (None, None), (settings.LANGUAGE_CODE, None)):
        with translation.override(language), timezone.override(zone):
            callers = active()
            settings.PYSQLQ = {}
            last = [enqueue(fail) for fail in (False, True, False)][-1]
            client.work_off(raise_errors=False)
            assert (client.get(int(last.id)).result, active()) == (defaults, callers)
            settings.PYSQLQ = {"delay_jobs": False}
            inline = enqueue(False)
            assert (inline.wait() if hasattr(inline, "wait") else inline.return_value) == defaults
            with pytest.raises(KeyError):
                enqueue(True)
            assert active() == callers


def test_a_coroutine_can_run_jobs_inline_and_keep_its_language(settings):
    settings.PYSQLQ = {"delay_jobs": False}
    defaults = active()

    async def view():
        with translation.override("fr"), timezone.override("Europe/Paris"):
            return ABROAD["plain"](False).wait(), ABROAD["async"](False).wait(), active()

    assert async_to_sync(view)() == (defaults, defaults, ["fr", "Europe/Paris"])


def test_schedules_follow_djangos_time_zone_unless_given_another(settings, tmp_path, monkeypatch):
    def nine_am_in_utc():
        client.add_schedule("nine", "every day at 9am", greet, [1])
        return client.schedules()[0].next_run_at.astimezone(UTC).strftime("%H:%M")

    settings.TIME_ZONE = "Japan"
    assert nine_am_in_utc() == "00:00"
    (tmp_path / "queue.toml").write_text('time_zone = "UTC"')
    monkeypatch.setenv("PYSQLQ_CONFIG", str(tmp_path / "queue.toml"))
    settings.PYSQLQ = {}
    assert nine_am_in_utc() == "09:00"
    settings.PYSQLQ = {"time_zone": "Asia/Kolkata"}
    assert nine_am_in_utc() == "03:30"


@client.task
async def gather():
    return current_job().inputs, current_job().batch.id


def test_a_batch_is_part_of_the_transaction():
    user = User.objects.create(username="ada")
    with suppress(ZeroDivisionError), transaction.atomic():
        with client.batch("undone") as undone:
            undone.add(greet.job(user))
        raise ZeroDivisionError
    with client.batch("kept", on_success=greet.job(user)) as batch:
        (gathered,) = batch.add(gather.using(after=batch.add(greet.job(user))).job())
    assert client.work_off() == 3
    assert gathered.wait() == (["ada"], batch.id)
    assert client.progress(batch.id).finished == 2


@task
@rules(transactional=True)
def sign_up(name):
    job = current_job()
    user = job.step("create", User.objects.create, username=name)
    job.sleep("settle", 60)
    with transaction.atomic():
        User.objects.filter(pk=user.pk).update(email=job.receive("email"))
        job.complete(result=user.username)


@task
async def wait_a_while():
    await current_job().asleep("nap", 60)
    return await current_job().astep("count", User.objects.acount)


@client.task
async def wait_natively():
    await current_job().asleep("nap", 60)
    return await current_job().astep("count", int)


def test_tasks_have_steps_sleeps_signals_and_complete():
    signed_up, waited, native = sign_up.enqueue("ada"), wait_a_while.enqueue(), wait_natively.delay()
    client.work_off(future=True)
    client.signal(int(signed_up.id), "email", "ada@example.com")
    assert client.work_off() == 1
    signed_up.refresh(), waited.refresh()
    assert (signed_up.return_value, waited.return_value, native.wait(0)) == ("ada", 1, 0)
    assert User.objects.get().email == "ada@example.com"
