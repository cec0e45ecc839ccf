"""A Django project whose aliases are shards, through manage.py and under pytest-django."""

import json
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pysqlq import Client
from tests.support.django_project import database_entry, manage

SHARDS = """
DATABASES["eu"] = {eu!r}
DATABASES["other"] = {{"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
PYSQLQ["using"] = ["default", "eu"]
TASKS["eu"] = TASKS["default"] | {{"OPTIONS": {{"using": "eu"}}}}
TASKS["first"] = TASKS["default"] | {{"OPTIONS": {{"using": "default"}}}}
ROOT_URLCONF = "pysqlq.contrib.django.urls"
"""


def add_shard(project, url, more=""):
    with (project.folder / "settings.py").open("a") as settings:
        settings.write(SHARDS.format(eu=database_entry(url)) + more)


def test_the_cases_pass_under_pytest_django(project, kind, databases):
    add_shard(project, databases.create(kind))
    shutil.copy(Path(__file__).with_name("django_shard_cases.py"), project.folder / "test_cases.py")
    run = project.launch(
        [sys.executable, "-m", "pytest", "-q", "--ds", "settings", "--reuse-db", "-p", "no:cacheprovider"]
    )
    assert run.wait() == 0 and "16 passed" in run.log, run.log


# A module of models is imported before any app is ready.
MODELS = """
from pysqlq.contrib.django import client

@client.task
def sign_up(name):
    from django.contrib.auth.models import User
    from shop.tasks import build_profile
    build_profile.delay(User.objects.using("eu").create(username=name))
"""
RECURRING = """
PYSQLQ["recurring"] = {
    "everywhere": {"task": "shop.tasks.welcome", "args": [1], "schedule": "0 0 29 2 *"},
    "in_eu": {"task": "sign_up", "args": ["grace"], "schedule": "0 0 29 2 *", "shard": "eu"},
}
"""


@pytest.mark.any_database
def test_manage_py_covers_every_shard(blank_db, project, databases):
    add_shard(project, url := databases.create("sqlite"), RECURRING)
    project.write("shop/models.py", MODELS)
    manage(project, "migrate", "--database", "eu")
    with closing(Client(url)) as eu:
        eu.enqueue("sign_up", ["ada"])
        assert "default: The schema" in manage(project, "pysqlq", "migrate")
        assert "Built a profile for ada" in manage(project, "pysqlq", "supervise", "--exit-on-complete")
        assert ([job.state for job in eu.jobs()], blank_db.counts()) == (["finished"] * 2, {})
    listed = json.loads(manage(project, "pysqlq", "recurring", "list", "--json"))
    names = {shard: sorted(each["name"] for each in found) for shard, found in listed.items()}
    assert names == {"default": ["everywhere"], "eu": ["everywhere", "in_eu"]}


TOO_EARLY = """
from pysqlq.contrib.django import client
client.task(print)
import django
from django.conf import settings
settings.configure(INSTALLED_APPS=["pysqlq.contrib.django"], PYSQLQ={"using": ["default"]})
django.setup()
"""


def test_a_task_that_only_one_shard_would_know_is_an_error(local_site):
    run = local_site.launch([sys.executable, "-c", TOO_EARLY])
    assert run.wait() == 1 and "import your tasks after django.setup()" in run.log, run.log
