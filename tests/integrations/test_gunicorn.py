"""The supervisor inside gunicorn, through crashes and reloads."""

import os
import signal
import sys

import psutil
import pytest

from tests.support.database import wait_until
from tests.support.site import is_alive

pytestmark = pytest.mark.slow

APP = """
from pysqlq import Client

client = Client()

@client.task
def release():
    return {release!r}
"""
HOOKS = "from pysqlq.contrib.gunicorn import on_exit, when_ready\n"
# The master forks its first worker while Popen, on another thread, has just made its pipes.
RACE = """
import os, subprocess, threading
from pysqlq.contrib import gunicorn

spawning, forked, fork_exec = threading.Event(), threading.Event(), subprocess._fork_exec

def slow_fork_exec(*arguments):
    spawning.set()
    forked.wait(0.5)
    return fork_exec(*arguments)

def pre_fork(server, worker):
    spawning.wait()

subprocess._fork_exec = slow_fork_exec
os.register_at_fork(after_in_parent=forked.set)
"""
GEVENT = "from gevent import monkey\nmonkey.patch_all()\nworker_class = 'gevent'\n"


@pytest.fixture
def site(local_site):
    local_site.write("app.py", APP.format(release="first"))
    local_site.write("web.py", "def wsgi(environ, start_response): ...")
    local_site.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    return local_site


def serve(site, config):
    site.write("gunicorn.conf.py", config)
    return site.launch([sys.executable, "-m", "gunicorn", "--bind", "127.0.0.1:0", "--workers", "2", "web:wsgi"])


def family(server):
    """The supervisor, of which there must be one, and the web workers."""
    everyone = [each for each in psutil.Process(server.pid).children(recursive=True) if is_alive(each)]
    (supervisor,) = [each for each in everyone if "supervise" in each.cmdline()]
    return supervisor, [each for each in everyone if "gunicorn" in each.cmdline()]


def running_release(site):
    client = site.client()
    try:
        return client.enqueue("release").wait(60)
    finally:
        client.close()


@pytest.mark.parametrize("config", [HOOKS + RACE, GEVENT + HOOKS], ids=["racing a fork", "gevent"])
def test_a_dead_supervisor_is_replaced_and_a_reload_moves_jobs_to_the_new_code(site, config):
    server = serve(site, config).ready()
    family(server)[0].kill()
    server.ready(2)
    assert running_release(site) == "first"
    old, _ = family(server)

    site.write("app.py", APP.format(release="second"))
    os.kill(server.pid, signal.SIGHUP)
    server.ready(3)
    new, _ = family(server)
    assert running_release(site) == "second" and not is_alive(old)
    assert server.stop() == 0 and not is_alive(new)
    assert server.log.count("starting another") == 1 and "Traceback" not in server.log


def test_a_reload_mends_broken_code_and_web_workers_do_not_keep_the_supervisor_alive(site):
    site.write("app.py", "raise RuntimeError('broken')")
    server = serve(site, HOOKS).wait_for_log("starting another")
    site.write("app.py", APP.format(release="mended"))
    os.kill(server.pid, signal.SIGHUP)
    server.ready().wait_for_log("Booting worker", 4)
    assert running_release(site) == "mended"

    supervisor, web_workers = wait_until(lambda: len((found := family(server))[1]) == 2 and found)
    for worker in web_workers:
        worker.suspend()  # A busy one, too, may outlive its master for long.
    server.process.kill()
    wait_until(lambda: not is_alive(supervisor))
    successor = serve(site, HOOKS).ready()
    assert successor.stop() == 0
