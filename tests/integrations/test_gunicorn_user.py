"""A gunicorn that starts as root and gives its workers another user."""

import json
import os
import pwd
import shutil
import site as python_site
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import pytest

from pysqlq.contrib.embedded import EmbeddedSupervisor
from tests.support.database import wait_until
from tests.support.manual import PROJECT
from tests.support.servers import server_folder, unprivileged
from tests.support.site import Site

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="MISSING: only root can change its user")

NOBODY = pwd.getpwnam("nobody")
APP = """
import json, os
from pysqlq import Client

client = Client()

def identity():
    return json.dumps([os.getresuid(), os.getresgid(), sorted(os.getgroups()), os.umask(0o22)])

@client.task
def who():
    os.write(1, f"job is {identity()}{os.linesep}".encode())

def wsgi(environ, start_response): ...
"""
# The master sets its umask to 0 for a moment at each fork. Here that moment lasts.
CONFIG = """
import os
from pysqlq.contrib import gunicorn

def when_ready(server):
    gunicorn.when_ready(server)
    os.umask(0)

on_exit = gunicorn.on_exit
"""


@pytest.fixture
def project():
    """A folder that the workers' user owns, and a Python that they can run, which one in root's home is not."""
    folder = server_folder()
    with closing(Site(folder, f"sqlite:///{folder}/jobs.db")) as site:
        for part in ("pysqlq", "sql", "migrations"):
            shutil.copytree(PROJECT / part, folder / part)
        site.write("app.py", APP)
        site.write("gunicorn.conf.py", CONFIG)
        site.environment |= {"PYTHONPATH": os.pathsep.join(python_site.getsitepackages()), "TMPDIR": str(folder)}
        for python in (sys.executable, "/usr/bin/python3"):
            with suppress(OSError, subprocess.CalledProcessError):
                command = [python, "-m", "pysqlq", "enqueue", "who"]
                subprocess.run(command, cwd=folder, env=site.environment, check=True, **unprivileged())
                break
        else:
            pytest.skip("MISSING: a Python and packages that the user nobody can read")
        yield site, python
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("flags", "group", "groups"),
    [
        ([], os.getgid(), sorted(os.getgroups())),
        (["--group", "4242", "--initgroups", "--umask", "0"], 4242, sorted(os.getgrouplist("nobody", 4242))),
    ],
    ids=["user", "user and groups"],
)
def test_jobs_run_as_the_workers_user(project, flags, group, groups):
    site, python = project
    os.umask(umask := os.umask(0o22))
    server = site.launch([python, "-m", "gunicorn", "--bind", "127.0.0.1:0", "--user", "nobody", *flags, "app:wsgi"])
    try:
        found = server.wait_for_log("job is").log.partition("job is")[2].splitlines()[0]
        assert json.loads(found) == [[NOBODY.pw_uid] * 3, [group] * 3, groups, umask]
        probe = [python, "-m", "pysqlq", "check", "--local"]
        for user in ({}, unprivileged()):
            options = {"cwd": site.folder, "env": site.environment, **user}
            wait_until(lambda options=options: subprocess.run(probe, **options).returncode == 0)
    finally:
        status = server.stop()
    assert status == 0
    assert "no supervisor" in site.error("check", "--local")


def test_a_python_that_cannot_be_run_is_named_and_tried_again(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    supervisor = EmbeddedSupervisor()
    supervisor.start({"user": NOBODY.pw_uid})
    try:
        wait_until(lambda: "starting another" in caplog.text)
    finally:
        supervisor.stop()
    assert f"can't be started as user {NOBODY.pw_uid}" in caplog.text and sys.executable in caplog.text
