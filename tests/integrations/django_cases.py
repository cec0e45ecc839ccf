"""Run by test_django.py, inside a copy of the example project."""

import enum
import functools
import math
import re
from collections import OrderedDict, deque
from contextlib import suppress
from datetime import UTC, date, timedelta
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.contrib import admin
from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, models, transaction
from django.test import AsyncClient
from django.test import Client as Browser
from django.urls import include, path, reverse
from django.utils import timezone, translation
from django.utils.functional import SimpleLazyObject
from django.utils.safestring import mark_safe

from pysqlq import ConfigError, Limit, Rate, RecordGone, current_job
from pysqlq.client import parts_of
from pysqlq.contrib.django import client, rules

try:
    from django.tasks import TaskResultStatus, default_task_backend, signals, task
    from django.tasks.exceptions import TaskResultDoesNotExist
except ImportError:
    from django_tasks import TaskResultStatus, default_task_backend, signals, task
    from django_tasks.exceptions import TaskResultDoesNotExist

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


class State(models.TextChoices):
    PAID = "paid"


class Size(models.IntegerChoices):
    SMALL = 1


class Colour(enum.Enum):
    RED = "red"


# Each value, and what it arrives as.
TAKEN = [
    ([State.PAID, Size.SMALL, mark_safe("<b>")], ["paid", 1, "<b>"]),
    ([SimpleLazyObject(lambda: "lazy"), SimpleLazyObject(lambda: 7)], ["lazy", 7]),
    ({2: "a", "2": "b", None: 0, 1.5: 0, False: 0}, {2: "a", "2": "b", None: 0, 1.5: 0, False: 0}),
    ([{State.PAID: {Size.SMALL: b"\xc3\xa9"}}, {b"key": 1}], [{"paid": {1: "\xe9"}}, {"key": 1}]),
    ([math.nan, {math.inf: -math.inf}, 1.0, 1e300, 10**400], [math.nan, {math.inf: -math.inf}, 1.0, 1e300, 10**400]),
    (
        ((1,), range(2), deque("a"), bytearray(b"a"), OrderedDict(b=1, a=2)),
        [[1], [0, 1], ["a"], [97], {"b": 1, "a": 2}],
    ),
    (["a\0b", "\udce9", {"\udce9": 1}], ["a\0b", "\udce9", {"\udce9": 1}]),
    ({"$type": "date", "value": {"$args": [], 1: 2}}, {"$type": "date", "value": {"$args": [], 1: 2}}),
]
REFUSED = [translation.gettext_lazy("a"), Colour.RED, date.min, Decimal(1), {1}, b"\xff", {(1, 2): 3}, [User()]]


@task
@rules(limit=Limit(key="value"))
def show(value, other):
    return [repr(value), repr(other)]


@task
def give(group, index):
    return {"taken": [value for value, _ in TAKEN], "refused": REFUSED, "large": ["x" * 3_000_000]}[group][index]


def finished(result):
    client.work_off(raise_errors=False)
    return result.task.get_result(result.id)


def test_what_djangos_own_backend_takes_is_taken_and_returned():
    for index, (value, expected) in enumerate(TAKEN):
        assert give.using(backend="old").enqueue("taken", index).status == TaskResultStatus.SUCCESSFUL
        shown = finished(show.enqueue(value, other=value))
        assert shown.return_value == [repr(expected)] * 2
        assert repr((shown.args, shown.kwargs)) == repr(([expected], {"other": expected}))
        assert repr(finished(give.enqueue("taken", index)).return_value) == repr(expected)


def test_what_djangos_own_backend_refuses_fails_in_the_same_way():
    for index, value in enumerate(REFUSED):
        with pytest.raises((TypeError, ValueError)) as own:
            show.using(backend="old").enqueue(value, None)
        with pytest.raises(own.type, match=re.escape(str(own.value))):
            show.enqueue(value, None)
        result = finished(give.enqueue("refused", index))
        assert (result.status, result.errors[0].exception_class) == (TaskResultStatus.FAILED, own.type)


def test_a_result_that_is_too_large_to_store_is_a_failure():
    result = finished(give.enqueue("large", 0))
    assert result.status == TaskResultStatus.FAILED and "larger than" in result.errors[0].traceback


@task
def paint(colour: Colour) -> Colour:
    return type(colour).__name__


def test_annotations_convert_nothing():
    assert finished(paint.enqueue("red")).return_value == "str"


def with_session(function):
    @functools.wraps(function)
    def call(*args, verbose=False, **kwargs):
        return function(*args, session="a session", **kwargs)

    return call


@task
@with_session
def rebuild(shop, session):
    return [shop, session]


@task
@rules(unique_key="shop")
@with_session
def rebuild_once(shop, session):
    return [shop, session]


def test_a_decorator_may_supply_arguments_or_take_its_own():
    first, twin = rebuild_once.enqueue(7), rebuild_once.enqueue(shop=7)
    assert first.id == twin.id
    assert finished(first).return_value == finished(rebuild.enqueue(7, verbose=True)).return_value == [7, "a session"]


def plain_function(shop_id): ...


def test_mistakes_in_rules_show_at_import():
    for cause, declare in {
        "takes no name": lambda: rules(name="other")(lambda: None),
        "options by name": lambda: rules(plain_function),
        "goes below @task": lambda: rules(max_attempts=2)(record),
        'unknown option "max_attempt"': lambda: rules(max_attempt=2)(lambda: None),
        "limit must be a Limit": lambda: rules(limit=1)(lambda: None),
        "gives wait twice": lambda: rules(wait=1)(rules(wait=2)(lambda: None)),
        'no argument "shop"': lambda: task(rules(limit=Limit(key="shop"))(plain_function)),
        "the queue to @task or": lambda: task(queue_name="mail")(rules(queue="other")(plain_function)),
        "the priority to @task or": lambda: task(priority=1)(rules(priority=1)(plain_function)),
    }.items():
        vars(plain_function).clear()
        with pytest.raises(ConfigError, match=cause):
            declare()


@task
@rules(queue="mail", priority=7)
@rules(rate=Rate(1, per=3600), unique_key="label")
def hourly(label):
    return label


def test_stacked_rules_all_apply():
    job = client.get(int(hourly.enqueue("a").id))
    assert (job.queue, job.priority, hourly.enqueue("a").id) == ("mail", 7, str(job.id))


@task
@rules(aliases=["shop.tasks.former"])
def renamed(label):
    return label


def test_a_job_that_is_stored_under_an_alias_runs_and_has_a_result():
    with parts_of(client).connections.store() as store:
        result = renamed.get_result(str(store.enqueue("shop.tasks.former", '["a"]', None)))
    assert finished(result).return_value == "a"


def flush(**options):
    call_command("flush", **{"interactive": False, "verbosity": 0} | options)


def contents():
    paused = [queue.name for queue in client.status().queues if queue.paused]
    return len(list(client.jobs())), paused, [schedule.name for schedule in client.schedules()]


@task
def flush_while_claimed():
    flush(inhibit_post_migrate=True)
    ran.append(contents())


@pytest.mark.django_db(transaction=True, databases="__all__")
def test_only_a_flush_of_its_own_database_empties_the_queue(settings, tmp_path, monkeypatch):
    hourly.enqueue("uses up the rate")
    client.work_off()
    hourly.enqueue("waits")
    client.pause("paused")
    client.add_schedule("nine", "every day at 9am", greet, [1])
    full = (2, ["paused"], ["nine"])

    call_command("migrate", verbosity=0)
    emit_post_migrate_signal(0, False, "default")  # Data migrations do this to create permissions.
    flush(database="other")
    monkeypatch.setattr("builtins.input", lambda _prompt: "no")
    flush(interactive=True)
    assert contents() == full
    for elsewhere in ({"using": "other"}, {"database": f"sqlite:///{tmp_path}/queue.db"}):
        settings.PYSQLQ = elsewhere
        client.migrate()
        client.enqueue("kept")
        flush(inhibit_post_migrate=True)
        assert contents() == (1, [], [])
    settings.PYSQLQ = {}
    assert contents() == full

    flush_while_claimed.enqueue()
    client.work_off()
    assert ran[-1] == contents() == (0, [], [])
    assert finished(hourly.enqueue("waits")).return_value == "waits"
    assert client.migrate() == 0


@pytest.mark.django_db(transaction=True, available_apps=["pysqlq.contrib.django"])
@pytest.mark.parametrize("_turn", range(2))
def test_a_transactional_test_leaves_no_job_to_the_next(_turn):
    record.enqueue("left behind")
    assert contents() == (1, [], [])


urlpatterns = [
    path("admin/", admin.site.urls),
    path("queue/", include("pysqlq.contrib.django.urls")),
    path("<shop>/our jobs/", include("pysqlq.contrib.django.urls", namespace="shops")),
]


def visitor(*permissions, browser=Browser, **fields):
    user = User.objects.create(username=f"user {User.objects.count()}", **{"is_staff": True} | fields)
    user.user_permissions.set(Permission.objects.get(codename=f"{name}_dashboard") for name in permissions)
    made = browser(enforce_csrf_checks=True)
    made.force_login(user)
    return made


def test_the_dashboard_is_for_staff_with_its_permission(settings):
    for page in ("/queue/", "/queue/metrics", "/queue/static/style.css"):
        assert Browser().get(page).url == f"/admin/login/?next={page}"
    allowed = [visitor("view"), visitor("change"), visitor(is_superuser=True)]
    refused = [visitor(), visitor("view", "change", is_staff=False), visitor("view", is_active=False)]
    assert [each.get(reverse("pysqlq:dashboard")).status_code for each in allowed] == [200] * 3
    assert [each.get("/queue/jobs").status_code for each in refused] == [403, 403, 302]
    settings.LOGIN_URL = "/enter/"
    assert Browser().post("/queue/jobs/discard").url == "/enter/?next=/queue/jobs/discard"


def test_changes_need_their_permission_and_the_dashboards_own_form():
    page = f"/queue/jobs/{record.enqueue('a').id}/cancel"
    viewer, changer = visitor("view"), visitor("change")
    assert ['method="post"' in each.get(page).text for each in (viewer, changer)] == [False, True]
    token = changer.cookies["pysqlq_token"].value
    refusals = [
        viewer.post(page, {"token": viewer.cookies["pysqlq_token"].value}),
        changer.post(page),
        changer.post(page, {"token": token}, headers={"Origin": "http://elsewhere.example"}),
    ]
    assert [each.status_code for each in refusals] == [403] * 3
    assert "Cancelled 1 job" in changer.post(page, {"token": token}, follow=True).text
    login = User.objects.get(pk=changer.session["_auth_user_id"]).username
    assert f'data-label="Who">{login}</td>' in viewer.get("/queue/changes").text


@pytest.mark.parametrize("browser", [Browser, AsyncClient])
def test_the_dashboard_works_under_any_mount(browser, settings):
    settings.FORCE_SCRIPT_NAME = "/site"
    made, mount = visitor("change", browser=browser), "/site/a/our%20jobs"

    def send(method, url, *data, **options):
        if browser is Browser:
            return getattr(made, method)(url.removeprefix("/site"), *data, **options)

        async def asked():
            return await getattr(made, method)(url, *data, **options)

        return async_to_sync(asked)()

    record.enqueue("a")
    page = send("get", f"{mount}/jobs/discard?state=ready")
    assert page.cookies["pysqlq_token"]["path"] == mount and page.cookies["pysqlq_token"]["httponly"]
    style = send("get", re.search(r'href="(.*?\.css)"', page.text)[1])
    assert (style.status_code, style["Content-Type"]) == (200, "text/css; charset=utf-8")
    action = re.search(r'method="post" action="(.*?)"', page.text)[1]
    fields = dict(re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', page.text))
    done = send("post", action, fields, headers={"Origin": "http://testserver"})
    assert (done.status_code, done["Location"]) == (303, f"{mount}/jobs?state=ready")
    assert "Discarded 1 job." in send("get", done["Location"]).text
    assert send("get", f"{mount}/nowhere").status_code == 404


def test_the_permissions_model_disturbs_no_command(capsys):
    call_command("makemigrations", "pysqlq", check=True, verbosity=0)
    call_command("dumpdata", "pysqlq")
    call_command("dumpdata", "pysqlq", all=True)
    assert capsys.readouterr().out.replace("\n", "") == "[][]"
    assert "pysqlq_dashboard" not in connection.introspection.table_names()
