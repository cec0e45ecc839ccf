"""A relative SQLite URL means one file, and pysqlq.toml is one file, however the process changes folder."""

import os
import sqlite3
from contextlib import chdir, closing

import pytest

from pysqlq import Client
from pysqlq.db.url import parse_url

URL = "sqlite:///jobs.db"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "pysqlq.toml").write_text('database = "sqlite:///stray.db"\nmax_attempts = 99')
    monkeypatch.chdir(tmp_path)
    return tmp_path


def files(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*.db")]


def file_of(client):
    return parse_url(client.settings.database).database


@pytest.mark.parametrize("given_by", ["argument", "keyword", "configure", "environment", "file", "named file"])
def test_a_client_keeps_its_file_and_its_settings(home, monkeypatch, given_by):
    if given_by == "environment":
        monkeypatch.setenv("PYSQLQ_DATABASE_URL", URL)
    elif given_by == "file":
        (home / "pysqlq.toml").write_text(f'database = "{URL}"')
    elif given_by == "named file":
        (home / "queue.toml").write_text(f'database = "{URL}"')
        monkeypatch.setenv("PYSQLQ_CONFIG", "queue.toml")
    client = Client(URL if given_by == "argument" else None, **({"database": URL} if given_by == "keyword" else {}))
    if given_by == "configure":
        client.configure(URL)
    with chdir("work"), closing(client):
        client.enqueue("task")
        with client.overridden(default_priority=1):
            client.enqueue("task")
        client.configure(default_priority=2).enqueue("task")
        assert (len(list(client.jobs())), client.settings.max_attempts) == (3, 25)
    assert files(home) == ["jobs.db"]


def test_an_override_starts_from_the_folder_of_its_call_and_is_undone(home):
    client = Client(URL)
    with chdir("work"):
        with client.overridden(URL), chdir(home):
            assert file_of(client) == str(home / "work" / "jobs.db")
        assert file_of(client) == file_of(Client(client.settings.database)) == str(home / "jobs.db")


def test_a_client_with_no_database_takes_the_first_file_that_it_meets(home):
    client = Client()
    with chdir("work"):
        assert client.settings.max_attempts == 99
    assert file_of(client.configure(default_priority=1)) == str(home / "work" / "stray.db")


def test_a_client_can_be_made_in_a_folder_with_an_odd_name_or_none(home):
    (home / "why?").mkdir()
    with chdir("why?"):
        assert file_of(Client(URL)) == str(home / "why?" / "jobs.db")
        os.rmdir(home / "why?")
        assert file_of(Client(f"sqlite:///{home}/jobs.db")) == str(home / "jobs.db")


APP = """
import os, pathlib
from pysqlq import Client

WORK = pathlib.Path(__file__).parent / "work"
{opening}

@client.task
def first():
    with client.overridden(default_priority=1):
        assert client.settings.max_attempts == 1
        second.delay()

@client.task
def second():
    pass
"""


@pytest.mark.parametrize(
    ("given_by", "opening"),
    [
        ("flag", "os.chdir(WORK); client = Client('sqlite:///own.db')"),
        ("environment", "client = Client(); os.chdir('work')"),
        ("file", "os.chdir(WORK); client = Client()"),
    ],
)
def test_a_supervisor_and_its_workers_keep_the_file_when_the_app_changes_folder(home, local_site, given_by, opening):
    local_site.write("app.py", APP.format(opening=opening))
    local_site.environment["PYSQLQ_DATABASE_URL"] = URL if given_by == "environment" else ""
    local_site.configure(**({"database": URL} if given_by == "file" else {}), dispatchers=[], max_attempts=1)
    with closing(Client(URL)) as client:
        client.enqueue("first")
    local_site.drain(*(["--database", URL] if given_by == "flag" else []))
    with closing(sqlite3.connect("jobs.db")) as connection:
        assert connection.execute("SELECT state FROM sqlq_jobs").fetchall() == [("finished",)] * 2
    assert files(home) == ["jobs.db"]
