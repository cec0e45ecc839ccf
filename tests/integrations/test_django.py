"""Django runs in processes of its own: the example through manage.py, and django_cases under pytest-django."""

import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pysqlq import Client
from pysqlq.client import parts_of
from tests.support.django_project import manage
from tests.support.slow_index import leave_a_slow_index_to_build

SETTINGS_OF_THE_CASES = """
import django
TASKS["old"] = {"BACKEND": f"django{'.' if django.VERSION >= (6,) else '_'}tasks.backends.immediate.ImmediateBackend"}
DATABASES["other"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
SECRET_KEY = "only for tests"
ROOT_URLCONF = "test_cases"
INSTALLED_APPS += ["django.contrib.admin"]
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
"""


def test_the_example_runs_through_manage_py(blank_db, project):
    manage(project, "migrate")
    manage(project, "sign_up", "ada")
    assert "mail" in manage(project, "pysqlq", "status")
    log = manage(project, "pysqlq", "supervise", "--exit-on-complete")
    assert "Welcome, ada" in log and "Built a profile for ada" in log and "working on mail, *" in log
    assert blank_db.counts() == {"finished": 2}
    manage(project, "migrate", "auth", "0007")  # on SQLite this rebuilds tables, and checks every view and trigger
    assert "supervise" in manage(project, "pysqlq", "--help")


@pytest.mark.only("postgres", "mysql")
def test_a_connection_that_a_job_broke_does_not_reach_the_next(blank_db, project):
    with (project.folder / "shop" / "tasks.py").open("a") as tasks:
        tasks.write(
            """
from django.db import connection

@client.task
def sever():
    connection.ensure_connection()
    connection.connection.close()

@client.task
async def count(user):
    return await User.objects.filter(pk=user.pk).acount()
"""
        )
    manage(project, "migrate")
    blank_db.enqueue("sever", queue="mail", priority=-99)
    manage(project, "sign_up", "ada")
    counted = blank_db.enqueue("count", [{"$type": "model", "value": ["auth.user", 1]}])
    manage(project, "pysqlq", "supervise", "--exit-on-complete", "--threads", "1")
    assert (blank_db.counts(), blank_db.job(counted).result) == ({"finished": 4}, 1)


@pytest.mark.slow
@pytest.mark.only("postgres")
def test_migrate_outlasts_a_timeout_on_the_role(blank_db, project):
    manage(project, "migrate")
    leave_a_slow_index_to_build(blank_db)
    manage(project, "migrate")
    assert blank_db.migrate() == 0


def test_the_cases_pass_under_pytest_django(project):
    shutil.copy(Path(__file__).with_name("django_cases.py"), project.folder / "test_cases.py")
    with (project.folder / "settings.py").open("a") as settings:
        settings.write(SETTINGS_OF_THE_CASES)
    run = project.launch(
        [sys.executable, "-m", "pytest", "-q", "--ds", "settings", "--reuse-db", "-p", "no:cacheprovider"]
    )
    assert run.wait() == 0 and "36 passed" in run.log, run.log


@pytest.mark.only("sqlite")
def test_workers_use_the_projects_file_zone_and_language(project):
    with (project.folder / "settings.py").open("a") as settings:
        settings.write(
            """
DATABASES["default"]["NAME"] = "file:my%20shop.db?mode=rwc"
TIME_ZONE = "Japan"
PYSQLQ["recurring"] = {"nine": {"command": "os:getpid", "schedule": "every day at 9am"}}
"""
        )
    with (project.folder / "shop" / "tasks.py").open("a") as tasks:
        tasks.write(
            """
from django.utils import timezone, translation

@client.task
def abroad():
    found = [translation.get_language(), timezone.get_current_timezone_name()]
    translation.activate("de")
    timezone.activate("Europe/Berlin")
    return found

@client.task
async def abroad_async():
    return abroad()
"""
        )
    manage(project, "migrate")
    with closing(Client(f"sqlite:///{project.folder}/my shop.db")) as client:
        jobs = [client.enqueue(name) for name in ("abroad", "abroad_async") * 2]
        manage(project, "pysqlq", "supervise", "--exit-on-complete", "--threads", "1")
        assert [job.wait(0) for job in jobs] == [["en-us", "Japan"]] * 4
        with parts_of(client).connections.store() as store:
            assert [row.definition.schedule for row in store.list_schedules()] == ["every day at 9am Japan"]
    assert "T00:00:00Z" in manage(project, "pysqlq", "recurring", "next", "every day at 9am")


@pytest.mark.only("sqlite")
def test_the_dashboard_names_the_extra_that_it_needs(project):
    code = "import sys; sys.modules['flask'] = None; import pysqlq.contrib.django.urls"
    run = project.launch([sys.executable, "manage.py", "shell", "-c", code])
    assert run.wait() == 1 and "ImproperlyConfigured" in run.log and "pip install 'pysqlq[web]'" in run.log, run.log


@pytest.mark.only("sqlite")
def test_logging_silences_no_failure_and_its_formats_may_name_the_job(blank_db, project):
    logging = {
        "version": 1,
        "formatters": {"own": {"format": "<{job_id} {task}> {message}", "style": "{"}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "own"}},
        "root": {"handlers": ["console"], "level": "INFO"},
    }
    with (project.folder / "settings.py").open("a") as settings:
        settings.write(f"LOGGING = {logging!r}\n")
    with (project.folder / "shop" / "tasks.py").open("a") as tasks:
        tasks.write("\n@task\ndef charge():\n    raise ValueError('card declined')\n")
    blank_db.migrate()
    code = "import logging, shop.tasks; shop.tasks.charge.enqueue(); logging.getLogger('shop').info('enqueued')"
    assert "<0 -> enqueued" in manage(project, "shell", "-c", code)
    log = manage(project, "pysqlq", "supervise", "--exit-on-complete")
    assert "<1 shop.tasks.charge> job 1 (shop.tasks.charge) failed for good: ValueError: card declined" in log
    assert "<0 -> working on" in log and "Logging error" not in log
