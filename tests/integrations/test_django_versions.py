"""Django 5.2 without the backport of django.tasks or with an old one, and Django 6 beside the backport.

The other tests of Django use the backport on Python 3.11, where Django is 5.2.
"""

import sys

import pytest

from tests.support.django_project import manage

# On Django 6 this hides django.tasks too, so that these tests run on every Python.
WITHOUT_TASKS = 'import sys\nsys.modules["django.tasks"] = sys.modules["django_tasks"] = None\n'
ONLY_OWN_TASKS = """
from pysqlq.contrib.django import client, rules

@client.task
def build_profile(user):
    print(f"Built a profile for {user.username}", flush=True)
"""
WEB_SETTINGS = """
SECRET_KEY = "only for tests"
ROOT_URLCONF = "pysqlq.contrib.django.urls"
ALLOWED_HOSTS = ["*"]
"""
USE_ALL_BUT_THE_BACKEND = """
import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection, transaction
from django.test import RequestFactory
from django.urls import resolve
from pysqlq import Client
from shop.tasks import build_profile, client

call_command("migrate", verbosity=0)
client.enqueue("flushed")
call_command("flush", interactive=False)
plain, user = Client(client.settings.database), User.objects.create(username="ada", is_staff=True, is_superuser=True)
with transaction.atomic():
    plain.enqueue("undone", connection=connection)
    transaction.set_rollback(True)
build_profile.delay(user)
request = RequestFactory().get("/jobs")
request.user = user
assert "build_profile" in resolve("/jobs").func(request, page="jobs").text
with pytest.raises(ImproperlyConfigured, match="needs django.tasks.*pip install 'django-tasks>=0.12'"):
    from pysqlq.contrib.django import Backend
call_command("check")
"""


@pytest.mark.any_database
def test_all_but_the_backend_works_without_django_tasks(blank_db, project):
    project.write("settings.py", WITHOUT_TASKS + (project.folder / "settings.py").read_text() + WEB_SETTINGS)
    project.write("shop/tasks.py", ONLY_OWN_TASKS)
    assert "pysqlq.W001" in manage(project, "shell", "-c", USE_ALL_BUT_THE_BACKEND)
    assert "Built a profile for ada" in manage(project, "pysqlq", "supervise", "--exit-on-complete")
    assert blank_db.counts() == {"finished": 1}


def test_an_old_backport_is_named(local_site):
    (local_site.folder / "django_tasks-0.11.0.dist-info").mkdir()
    local_site.write("django_tasks-0.11.0.dist-info/METADATA", "Name: django-tasks\nVersion: 0.11.0\n")
    code = "import sys; sys.modules['django.tasks'] = None; from pysqlq.contrib.django import Backend"
    run = local_site.launch([sys.executable, "-c", code])
    assert run.wait() == 1 and "django-tasks 0.11.0 is too old" in run.log, run.log


BOTH_PACKAGES = """
import django, importlib, pytest
from django.conf import settings

settings.configure(
    INSTALLED_APPS=["django_tasks", "pysqlq.contrib.django"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}},
    TASKS={
        "default": {"BACKEND": "pysqlq.contrib.django.Backend"},
        "old": {"BACKEND": "django_tasks.backends.immediate.ImmediateBackend"},
    },
)
django.setup()
import django_tasks
from pysqlq.contrib.django import client

packages = [importlib.import_module("django.tasks"), django_tasks] if django.VERSION >= (6,) else [django_tasks]

@packages[0].task
def new():
    return "new"

@django_tasks.task(takes_context=True)
def backported(context):
    return context.attempt

@django_tasks.task(backend="old")
def moving():
    return "moved"

client.migrate()
heard = []
for package in packages:
    package.signals.task_finished.connect(lambda name=package.__name__, **_: heard.append(name), weak=False)
results = [new.enqueue(), backported.enqueue(), moving.using(backend="default").enqueue()]
assert client.work_off() == 3 and heard == [package.__name__ for package in packages] * 3
for result in results:
    result.refresh()
assert [result.return_value for result in results] == ["new", 1, "moved"]
for package in packages:
    assert results[1].status == package.TaskResultStatus.SUCCESSFUL
    with pytest.raises(package.exceptions.TaskResultDoesNotExist):
        backported.get_result("99")
"""


def test_the_backport_works_even_beside_djangos_own_package(local_site):
    local_site.write("main.py", BOTH_PACKAGES)
    run = local_site.launch([sys.executable, "main.py"])
    assert run.wait() == 0, run.log
