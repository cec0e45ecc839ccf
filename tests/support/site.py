"""A folder with an application in it, in which real commands run."""

import contextlib
import json
import os
import signal
from pathlib import Path

import psutil

from pysqlq import Client
from tests.support import commands, nursery
from tests.support.database import wait_until

APP = Path(__file__).with_name("app.py")


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Supervisor:
    def __init__(self, command, folder, environment, log):
        self._log = log
        with open(os.devnull) as nothing, log.open("w") as output:
            self.process = commands.start(command, folder, environment, nothing, output, output)
        self.pid = self.process.pid

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times or self.process.poll() is not None)
        assert self.log.count(text) >= times, self.log
        return self

    def ready(self, workers=1):
        return self.wait_for_log("working on", workers)

    def children(self, kind=None):
        found = []
        for child in psutil.Process(self.pid).children():
            with contextlib.suppress(psutil.Error):
                words = [word for word in child.cmdline() if word]
                if is_alive(child) and words != [nursery.NAME] and kind in (None, *words[-1:]):
                    found.append(child)
        return found

    def signal_tree(self, number):
        """Each child leads a group of its own. The supervisor goes first, so that it starts no more of them."""
        leaders = [self.pid]
        with contextlib.suppress(psutil.Error):
            leaders += [child.pid for child in psutil.Process(self.pid).children()]
        for leader in leaders:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(leader, number)

    def wait(self):
        return self.process.wait(60)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()


class Site:
    def __init__(self, folder, url, *, has_dispatcher=True):
        self.folder = folder
        self._has_dispatcher = has_dispatcher
        self.supervisors = []
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PYSQLQ_")}
        self.environment["PYSQLQ_DATABASE_URL"] = url
        self.write("app.py", APP.read_text())
        self.configure()

    def client(self):
        return Client(self.environment["PYSQLQ_DATABASE_URL"])

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def extend_app(self, code):
        self.write("app.py", f"{APP.read_text()}\n{code}\n")

    def configure(self, file="pysqlq.toml", **settings):
        dispatchers = [{"polling_interval": 0.05, "concurrency_maintenance": False}] * self._has_dispatcher
        settings = {"app": "app:client", "dispatchers": dispatchers, "workers": [{}]} | settings
        self.write(file, "".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))

    def run(self, *arguments, status=0, stdin="", **environment):
        command = [*commands.PYSQLQ, *map(str, arguments)]
        done = commands.run(command, self.folder, self.environment | environment, stdin)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def error(self, *arguments, **environment):
        """The one line that a failing command prints."""
        (line,) = self.run(*arguments, status=1, **environment).stderr.splitlines()
        return line

    def launch(self, command, **environment):
        log = self.folder / f"supervisor-{len(self.supervisors)}.log"
        self.supervisors.append(Supervisor(command, self.folder, self.environment | environment, log))
        return self.supervisors[-1]

    def supervise(self, *flags, prefix=(), **environment):
        return self.launch([*prefix, *commands.PYSQLQ, "supervise", *map(str, flags)], **environment)

    def drain(self, *flags, **environment):
        supervisor = self.supervise("--exit-on-complete", *flags, **environment)
        assert supervisor.wait() == 0, supervisor.log
        return supervisor

    def work_off(self):
        """A cheaper drain, for a test that only needs its jobs to have run."""
        return self.drain("--single-process")

    def events(self, name=None):
        path = self.folder / "events"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if name in (None, event["event"])]

    def wait_for_events(self, name, count=1):
        return wait_until(lambda: len(found := self.events(name)) >= count and found)

    def release(self, latch="go"):
        (self.folder / f"latch-{latch}").touch()

    def most_at_once(self):
        running = most = 0
        for event in sorted(self.events(), key=lambda event: event["at"]):
            running += {"start": 1, "end": -1}.get(event["event"], 0)
            most = max(most, running)
        return most

    def close(self):
        for supervisor in self.supervisors:
            supervisor.signal_tree(signal.SIGKILL)
            supervisor.process.wait()
            print(supervisor.log[-5000:])  # pytest shows it if the test failed
