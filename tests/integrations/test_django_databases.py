"""Django with several databases, and the results that Django's own tests of a backend expect."""

import sys

import pytest

PROJECT = """
import django, pytest
from django.conf import settings

class ToReplica:
    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, instance=None, **hints):
        return "shard" if instance and instance._state.db == "shard" else "default"

settings.configure(
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "pysqlq.contrib.django"],
    DATABASES={
        alias: {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{alias}.db"}
        for alias in ("default", "shard", "replica")
    },
    TASKS={"default": {"BACKEND": "pysqlq.contrib.django.Backend"}},
    USE_TZ=USE_TZ,
)
django.setup()
from django.contrib.auth.models import User
from django.core.management import call_command
try:
    from django.tasks import signals, task
except ImportError:
    from django_tasks import signals, task
from django.test import override_settings
from pysqlq.contrib.django import client
"""
MODELS = """
for alias in settings.DATABASES:
    call_command("migrate", database=alias, verbosity=0)
name_of = client.task(lambda user: user.username, name="name_of", max_attempts=1)
users = [User.objects.using(alias).create(pk=1, username=alias) for alias in ("default", "shard")]
for routers in ([], [ToReplica()]):  # The replica has no row at all.
    with override_settings(DATABASE_ROUTERS=routers):
        jobs = [name_of.delay(user) for user in users]
        client.work_off()
        assert [job.wait(0) for job in jobs] == ["default", "shard"]
"""
RESULTS = """
@task(takes_context=True)
def own_id(context):
    return context.task_result.id

client.migrate()
result = own_id.enqueue()
assert own_id.get_result(result.id) == result

heard = []
for name in ("task_enqueued", "task_started", "task_finished"):
    getattr(signals, name).connect(lambda task_result, name=name, **_: heard.append((name, task_result.id)), weak=False)
with client.overridden(delay_jobs=False):
    first, second = own_id.enqueue(), own_id.enqueue()
assert heard[:3] == [(name, first.id) for name in ("task_enqueued", "task_started", "task_finished")]
assert first.return_value == first.id != second.id and (first.status, first.attempts) == ("SUCCESSFUL", 1)
assert first.enqueued_at <= first.started_at == first.last_attempted_at <= first.finished_at
"""


@pytest.mark.parametrize(("program", "has_zones"), [(MODELS, True), (RESULTS, True), (RESULTS, False)], ids=range(3))
def test_program(local_site, program, has_zones):
    local_site.write("main.py", f"USE_TZ = {has_zones}\n{PROJECT}{program}")
    process = local_site.launch([sys.executable, "main.py"])
    assert process.wait() == 0, process.log
