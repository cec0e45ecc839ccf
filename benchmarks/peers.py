"""pysqlq beside other queues: draining, enqueueing and idle pickup."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import commits
from tests.support.database import wait_until
from tests.support.site import Supervisor

CONTENDERS = Path(__file__).parent / "contenders"
PEER_PYTHON = os.environ.get("BENCH_PEER_PYTHON", str(Path(".venv-peers/bin/python").absolute()))


class Contender(NamedTuple):
    name: str
    kind: str
    script: str
    drain_jobs: int
    unrecorded: str | None  # gives a row while an outcome is missing
    measures: tuple[str, ...] = ("drain",)


EVERYTHING = ("drain", "single", "pickup", "day")
OURS = "SELECT 1 FROM sqlq_job_rows WHERE {} LIMIT 1"
ALL = [
    Contender("pysqlq", "postgres", "with_pysqlq.py", 200_000, OURS.format("state = 'claimed'"), EVERYTHING),
    Contender("PgQueuer", "postgres", "with_pgqueuer.py", 100_000, "SELECT 1 FROM pgqueuer LIMIT 1", EVERYTHING),
    Contender(
        "graphile-worker",
        "postgres",
        "with_graphile.js",
        200_000,
        "SELECT 1 FROM graphile_worker.jobs LIMIT 1",
        ("drain", "day"),
    ),
    Contender(
        "Procrastinate",
        "postgres",
        "with_procrastinate.py",
        3000,
        "SELECT 1 FROM procrastinate_jobs WHERE status <> 'succeeded'",
    ),
    Contender(
        "steady-queue",
        "postgres",
        "with_steady_queue.py",
        1000,
        "SELECT 1 FROM steady_queue_job WHERE finished_at IS NULL",
    ),
    Contender("pysqlq", "sqlite", "with_pysqlq.py", 200_000, OURS.format("process_id IS NOT NULL"), EVERYTHING),
    Contender("Huey", "sqlite", "with_huey.py", 10_000, "SELECT 1 FROM task LIMIT 1", EVERYTHING),
    Contender("pysqlq", "mariadb", "with_pysqlq.py", 100_000, OURS.format("state = 'claimed'"), EVERYTHING),
    Contender("Huey", "mariadb", "with_huey.py", 3000, "SELECT 1 FROM task LIMIT 1", EVERYTHING),
    Contender("Celery", "redis", "with_celery.py", 10_000, None, EVERYTHING),
    Contender("Dramatiq", "redis", "with_dramatiq.py", 10_000, None, EVERYTHING),
]


class Trial:
    def __init__(self, contender, db, folder, jobs, **environment):
        self._contender, self._db, self._folder, self._jobs = contender, db, folder, jobs
        interpreter = (
            "node"
            if contender.script.endswith(".js")
            else sys.executable
            if contender.name == "pysqlq"
            else PEER_PYTHON
        )
        self._command = [interpreter, str(CONTENDERS / contender.script)]
        self._environment = os.environ | {"BENCH_URL": db.url, "BENCH_JOBS": str(jobs), "PYTHONPATH": str(CONTENDERS)}
        self._environment |= environment
        self.do("install")

    def do(self, action, **environment):
        """Returns the seconds that it took."""
        command, environment = [*self._command, action], self._environment | environment
        done = subprocess.run(command, cwd=self._folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return float(done.stdout.split()[-1])

    @contextmanager
    def working(self):
        worker = Supervisor([*self._command, "work"], self._folder, self._environment, self._folder / "log")
        try:
            yield worker
            assert worker.process.poll() is None, worker.log
            time.sleep(0.5)  # for a job that runs twice to show itself
        finally:
            worker.signal_tree(9)
            worker.wait()

    def wait_for_last_start(self, worker):
        wait_until(lambda: (self._folder / "done").exists() or worker.process.poll() is not None, 600)

    def drain(self):
        """The seconds from the first start to the last recorded outcome, and the commits made."""
        db = self._db
        if db.dialect == "postgres":
            db.query("VACUUM ANALYZE")  # as autovacuum soon would; some peers plan badly without it
        before = commits(db)
        with self.working() as worker:
            self.wait_for_last_start(worker)
            while self._contender.unrecorded and db.query(self._contender.unrecorded):
                time.sleep(0.002)
            ended_at, used = time.time(), commits(db) - before
        runs = self.runs()
        assert sorted(value for value, _ in runs) == list(range(self._jobs)), "not every job ran exactly once"
        return ended_at - runs[0][1], used

    def runs(self):
        return json.loads((self._folder / "runs.json").read_text())


def drain(contender, db, folder):
    jobs = contender.drain_jobs
    trial = Trial(contender, db, folder, jobs)
    bulk_seconds = trial.do("bulk")
    seconds, used = trial.drain()
    found = {"drain, jobs/s": jobs / seconds, "drain, commits/job": used / jobs}
    has_bulk_call = contender.name not in ("Huey", "steady-queue", "Celery", "Dramatiq")
    return found | ({"bulk enqueue, jobs/s": jobs / bulk_seconds} if has_bulk_call else {})


def single(contender, db, folder):
    jobs = 5000
    return {"single enqueue, jobs/s": jobs / Trial(contender, db, folder, jobs).do("single")}


def pickup(contender, db, folder):
    trial = Trial(contender, db, folder, 50)
    with trial.working() as worker:
        trial.do("trickle")
        trial.wait_for_last_start(worker)
    return {"idle pickup, median ms": 1000 * statistics.median(started - sent for sent, started in trial.runs())}


def measurements():
    for measure in (drain, single, pickup):
        for contender in ALL:
            if measure.__name__ in contender.measures:
                yield (
                    measure.__name__,
                    contender.kind,
                    contender.name,
                    lambda db, folder, m=measure, c=contender: m(c, db, folder),
                )
