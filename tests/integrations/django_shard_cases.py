"""Run by test_django_shards.py, inside a copy of the example project whose shards are "default" and "eu"."""

from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.test import RequestFactory, override_settings
from django.urls import resolve

from pysqlq import EnqueueError, Limit, PysqlqError, TaskSet, current_job
from pysqlq.contrib.django import client, clients, rules
from pysqlq.contrib.django.tasks_package import tasks_package

api = import_module(tasks_package())
task, eu = api.task, clients["eu"]

pytestmark = pytest.mark.django_db(databases=["default", "eu"])


def counts():
    return [len(list(each.jobs(state="ready"))) for each in clients.values()]


@task(takes_context=True)
def where(context, label=None):
    return [current_job().client.shard, context.task_result.id, context.task_result.backend, repr(label)]


@task(backend="eu")
@rules(unique_key="label", limit=Limit(key="label"), transactional=True)
def ship(label):
    with transaction.atomic(using="eu"):
        User.objects.using("eu").create(username=label)
        current_job().complete(result=label)


@client.task
def name_of(user):
    return [current_job().client.shard, user.username]


@client.task
def here():
    return current_job().client.shard


@client.task
@dataclass
class Report:
    def perform(self):
        return here()


def test_a_backend_keeps_to_its_shard_and_finds_its_results_there():
    first, second = where.enqueue("a"), where.using(backend="eu").enqueue({1: 2})
    assert client is clients["default"] and counts() == [1, 1]
    assert [each.work_off() for each in clients.values()] == [1, 1]
    first.refresh(), second.refresh()
    assert first.return_value == ["default", first.id, "default", "'a'"]
    assert second.return_value == ["eu", second.id, "eu", "{1: 2}"]
    assert eu.get(int(second.id)).result[0] == "eu"
    for missing in ("us:1", "eu:", "eu:999999"):
        with pytest.raises(api.exceptions.TaskResultDoesNotExist):
            where.get_result(missing)


@pytest.mark.parametrize(("alias", "left"), [("eu", [3, 0]), ("default", [0, 3])])
def test_a_job_rolls_back_with_its_own_shard_alone(alias, left):
    with suppress(KeyError), transaction.atomic(using=alias):
        for each in clients:
            where.using(backend=each).enqueue()
            here.using(client=clients[each]).delay()
            here.using(connection=connections[each]).delay()
        raise KeyError
    assert counts() == left


def test_rules_apply_on_the_shard():
    result = ship.enqueue("a")
    assert ship.enqueue("a").id == result.id and counts() == [0, 1]
    eu.work_off()
    assert ship.get_result(result.id).return_value == User.objects.using("eu").get().username == "a"


async def in_a_view():
    return await here.using(connection=connections["eu"]).adelay()


def test_the_clients_tasks_go_where_they_are_told_and_else_to_the_first_shard():
    user = User.objects.using("eu").create(username="ada")
    parent = name_of.using(connection=connections["eu"]).delay(user)
    jobs = [here.using(after=parent).delay(), async_to_sync(in_a_view)()]
    jobs += [eu.enqueue(Report()), here.delay(), here.using(connection=connection).delay(), client.enqueue(Report())]
    eu.work_off(), client.work_off()
    assert parent.wait(0) == ["eu", "ada"] and [job.wait(0) for job in jobs] == ["eu"] * 3 + ["default"] * 3
    with pytest.raises(EnqueueError, match='its client is <Client "default">, but its "after" is a handle of'):
        here.using(client=client, after=parent).delay()
    with pytest.raises(PysqlqError, match="another queue"):
        client.get(parent)
    with pytest.raises(EnqueueError, match="leads to"):
        client.enqueue("here", connection=connections["eu"])


@pytest.mark.django_db(databases="__all__")
def test_a_connection_that_is_no_shards_is_refused():
    with pytest.raises(EnqueueError, match="its connection leads to none of its clients"):
        here.using(connection=connections["other"]).delay()


@task
def fan_out():
    job = current_job()
    child = job.step("child", here.delay)
    ids = job.step("others", lambda: [where.enqueue().id, where.using(backend="first").enqueue().id])
    return [job.join("done", child), *ids]


def test_a_jobs_own_jobs_stay_on_its_shard_unless_their_backend_names_one():
    result = fan_out.using(backend="eu").enqueue()
    eu.work_off(), client.work_off()
    result.refresh()
    child, followed, pinned = result.return_value
    assert child == "eu" and followed.startswith("eu:") and pinned.isdigit()
    assert where.get_result(followed).return_value[:3] == ["eu", followed, "default"]
    assert where.get_result(followed).id == followed
    assert where.using(backend="first").get_result(pinned).return_value[:3] == ["default", pinned, "first"]


@task
def quiet(): ...


def test_signals_have_one_id_for_a_job_from_start_to_end():
    heard = []

    def receiver(task_result, **_):
        heard.append((task_result.id, task_result.backend, task_result.task.backend))

    for name in ("task_enqueued", "task_started", "task_finished"):
        getattr(api.signals, name).connect(receiver)
    result = quiet.using(backend="eu").enqueue()
    eu.work_off()
    assert heard == [(result.id, "eu", "eu")] * 3


class Coupon:
    id = 7


library, seen = TaskSet(prefix="library."), []


@library.task
def redeem(coupon):
    return coupon


def test_every_shard_has_the_clients_hooks_types_and_sets():
    def note(job):
        seen.append((job.client.shard, job.task))

    client.include(library)
    client.register_type(Coupon, load=lambda number: number + 1)
    for each in clients.values():
        each.on("success")(note)
    job = redeem.using(client=eu).delay(Coupon())
    eu.work_off()
    assert (job.wait(0), seen) == (8, [("eu", "library.redeem")])


def test_a_change_of_settings_reaches_every_shard_but_cannot_change_them(settings):
    settings.PYSQLQ = {"delay_jobs": False}
    assert where.using(backend="eu").enqueue().return_value[0] == here.using(client=eu).delay().wait() == "eu"
    assert counts() == [0, 0]
    for using, cause in [
        (["eu"], "can't be changed"),
        ("default", "can't be changed"),
        ([], "an alias of DATABASES or a list"),
        ({"eu": 1}, "an alias of DATABASES or a list"),
        (["default", "ue"], 'no alias "ue"'),
        (["eu", "eu"], '"eu" twice'),
    ]:
        with pytest.raises(ImproperlyConfigured, match=cause), override_settings(PYSQLQ={"using": using}):
            pass
    with pytest.raises(ImproperlyConfigured, match="can't go with a list"):
        settings.PYSQLQ = {"database": "sqlite:///queue.db"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"using": "other"}, "only in default, eu"), ({"using": ["eu"]}, "only in"), ({"shard": "eu"}, 'not "shard"')],
)
def test_options_that_cannot_be_honoured_are_refused(settings, options, cause):
    assert checks.run_checks() == []
    settings.TASKS = settings.TASKS | {"default": settings.TASKS["default"] | {"OPTIONS": options}}
    (error,) = checks.run_checks()
    assert error.id == "pysqlq.E001" and cause in error.msg
    for use in (where.enqueue, lambda: where.get_result("1")):
        with pytest.raises(ImproperlyConfigured, match=cause):
            use()


def test_a_check_finds_a_recurring_task_with_an_unknown_shard(settings):
    settings.PYSQLQ = {"recurring": {"nine": {"task": "here", "schedule": "@daily", "shard": "us"}}}
    (error,) = checks.run_checks()
    assert error.id == "pysqlq.E002" and 'there is no shard "us"' in error.msg


@pytest.fixture
def pysqlq_client():
    return clients


def test_the_fixture_has_a_queue_for_each_shard(pysqlq_queue):
    where.using(backend="eu").enqueue(), here.using(connection=connections["eu"]).delay(), here.delay()
    assert {name: queue.work_off() for name, queue in pysqlq_queue.items()} == {"default": 1, "eu": 2}


def page(path):
    request = RequestFactory().get(f"/{path}")
    request.user = User(is_staff=True, is_superuser=True)
    return resolve(f"/{path}").func(request, page=path).text


@pytest.mark.django_db(transaction=True, databases=["default", "eu"])
def test_the_dashboard_shows_each_shard_and_a_flush_empties_only_its_own():
    here.delay(), ship.enqueue("a")
    assert 'href="/shards/eu/"' in page("") and 'shard="eu"' in page("metrics")
    assert ["test_cases.ship" in page(f"shards/{alias}/jobs") for alias in clients] == [False, True]
    call_command("flush", database="eu", interactive=False, inhibit_post_migrate=True)
    assert counts() == [1, 0]
