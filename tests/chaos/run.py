"""A seeded run of mixed jobs on three supervisors, under random faults and a deploy."""

import random
import signal
import sqlite3
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import psycopg
import pymysql

from pysqlq import DatabaseError, EnqueueError
from pysqlq.values.records import UNENDED
from tests.chaos import app
from tests.chaos.ledger import THREADS, TICK, Evidence, Fault, Row, read_ledger
from tests.support.database import wait_until
from tests.support.proxy import Proxy
from tests.support.site import Site

THRESHOLD = 4
STOP = 3
PER_TRANSACTION = 50
TIED_PER_TRANSACTION = 10
JOBS_PER_CRASHER = 2520  # It is a whole number of transactions.
PROCESS_FAULTS = ["kill worker"] * 4 + [
    "kill dispatcher",
    "kill scheduler",
    "kill supervisor",
    "term",
    "quit",
    "suspend",
]
SERVER_FAULTS = ["drop connections"] * 3 + ["stall", "crash database"]


class Chaos:
    def __init__(self, db, folder, seed):
        self.db = db
        self.seed = seed
        self.chance = random.Random(seed)
        self.site = Site(folder, db.url)
        self.site.write("app.py", Path(app.__file__).read_text())
        self.site.configure(
            process_heartbeat_interval=0.4,
            process_alive_threshold=THRESHOLD,
            database_timeout=1.5,
            shutdown_timeout=0.1,
            workers=[{"threads": THREADS}],
            recurring={"tick": {"task": "plain", "args": [TICK], "schedule": "every second"}},
        )
        self.faults = []
        self.progress = 0.0
        self.proxies = []
        self.supervisors = {}
        self.releases = dict.fromkeys(range(3), "old")
        self.is_deployed = False
        self.is_over = False
        self.awaited = {}
        self.stops = []

    def run(self, jobs, faults, patience=120, until=None):
        """After the last fault it waits for all jobs to end, or for the evidence to satisfy until."""
        self.db.query("CREATE TABLE orders (token integer PRIMARY KEY, job_id bigint, batch_id bigint)")
        self.db.query("CREATE TABLE payments (token integer)")
        with ExitStack() as cleanup:
            threads = cleanup.enter_context(ThreadPoolExecutor())
            cleanup.callback(setattr, self, "is_over", True)
            cleanup.callback(self.site.close)
            if self.db.server:
                self.proxies = [cleanup.enter_context(closing(Proxy(self.db.url))) for _ in range(4)]
            for index in range(3):
                self.start(index)
                self.wait_for_start(index).ready()
            self.db.store.set_override("throttle", "reports", None, app.LIMIT)
            self.db.store.set_override("limit", "limited", "narrow", 1)
            self.db.store.follow_up()
            producing = threads.submit(self.produce, jobs)
            for number in range(1, faults + 1):
                if number == faults // 3 + 1:
                    self.deploy()
                self.progress = number / faults
                if number % 4 == 1:
                    self.stop_a_task()
                time.sleep(self.chance.uniform(0.2, 1.0))
                self.strike(self.chance.choice(PROCESS_FAULTS + (SERVER_FAULTS if self.db.server else ["hold lock"])))
            producing.result()
            waiting = "SELECT token, id FROM orders JOIN sqlq_jobs ON id = job_id WHERE task = 'journey'"
            for token, job_id in self.db.query(waiting):
                self.db.store.signal(job_id, "go", str(token))
            self.settle(patience, until)
        return self.evidence()

    def evidence(self):
        columns = ", ".join(Row._fields)
        rows = [Row(*row) for row in self.db.query(f"SELECT {columns} FROM sqlq_jobs")]
        committed, kept = dict(self.db.query("SELECT token, job_id FROM orders")), {row.id for row in rows}
        for token, job_id in committed.items():  # A debounced enqueue's id stands for the job that it has joined.
            if job_id not in kept and (job := self.db.job(job_id)):
                committed[token] = job.id
        members = defaultdict(list)
        for token, batch_id in self.db.query("SELECT token, batch_id FROM orders WHERE batch_id > 0"):
            members[batch_id].append(token)
        batches = {row[0]: row[1:] for row in self.db.query("SELECT id, state, total, finished FROM sqlq_batches")}
        lines = read_ledger(self.site.folder / "ledger")
        payments = [row[0] for row in self.db.query("SELECT token FROM payments")]
        ties = self.awaited, batches, members
        return Evidence(lines, committed, rows, self.faults, *ties, payments, *self.closings(rows))

    def stop_a_task(self):
        """The stop ends by itself, whatever faults come meanwhile."""
        self.db.store.set_override("limit", "stoppable", None, 0, duration=STOP)
        self.db.store.follow_up()
        self.stops += [each.ends_at.timestamp() for each in self.db.store.list_overrides() if each.name == "stoppable"]

    def closings(self, rows):
        """When each task was closed, and when its jobs were last claimed, all by the database's clock."""
        jobs = [self.db.job(row.id) for row in rows if row.task in ("stoppable", "refused")]
        closed = [("stoppable", ends_at - STOP, ends_at) for ends_at in self.stops]
        for job in jobs:  # A job that has snoozed is due when its pause ends, unless a crash has moved it.
            if job.task == "refused" and (job.run_at - job.created_at).total_seconds() >= app.PAUSE and not job.crashes:
                closed.append(("refused", job.run_at.timestamp() - app.PAUSE, job.run_at.timestamp()))
        return closed, [(job.task, job.id, job.started_at.timestamp()) for job in jobs if job.started_at]

    def start(self, index):
        self.supervisors[index] = self.site.supervise(
            *(["--database", self.proxies[index].url] if self.proxies else []), APP_RELEASE=self.releases[index]
        )
        return self.supervisors[index]

    def wait_for_start(self, index):
        """On a busy machine the short database_timeout can end a supervisor as it starts, so it is started again."""

        def is_past_its_start():
            supervisor = self.supervisors[index]
            if supervisor.process.poll() is None:
                return "started" in supervisor.log
            if not supervisor.log.endswith("Error: database is locked\n"):
                return True
            self.start(index)
            return False

        wait_until(is_past_its_start)
        return self.supervisors[index].wait_for_log("started")

    def deploy(self):
        """One host stays on the old release, and restarts with it. A fourth, which no fault ends, has the new one."""
        self.site.configure("deploy.toml")  # It has the default timeouts, since migrate doesn't try a call again.
        self.site.run("migrate", APP_RELEASE="new", PYSQLQ_CONFIG="deploy.toml")
        self.releases |= dict.fromkeys((0, 1, 3), "new")
        self.start(3)
        self.wait_for_start(3).ready()
        self.is_deployed = True
        for index in range(3):
            self.strike("term", index)
        self.revive()

    def revive(self):
        for index, supervisor in self.supervisors.items():
            if supervisor.process.poll() is not None:
                self.start(index)

    def settle(self, patience, until):
        deadline = time.monotonic() + patience
        unfinished = f"SELECT 1 FROM sqlq_jobs WHERE state IN {UNENDED} AND args <> '[{TICK}]' LIMIT 1"
        while self.db.query(unfinished) and time.monotonic() < deadline and not (until and until(self.evidence())):
            # An ordered job that faults have killed three times holds its key, until an operator lets it go.
            if holders := [turn.job_id for turn in self.db.store.list_turns() if turn.state == "failed"]:
                self.db.store.cancel(holders)
            self.revive()
            time.sleep(0.2)

    def produce(self, jobs):
        """Keeps pace with the faults. What counts as committed is read from the table afterwards."""
        chance, token, job_ids, connection = random.Random(self.seed), TICK, set(), None
        earlier, journeys = None, []
        while len(job_ids) < jobs and not self.is_over:
            if len(job_ids) > self.progress * jobs:
                time.sleep(0.01)
                continue
            tokens = range(token + 1, token + 1 + PER_TRANSACTION)
            token += PER_TRANSACTION + TIED_PER_TRANSACTION
            mixed, keep = [mixed_job(each, chance, self.is_deployed) for each in tokens], chance.random() > 0.1
            try:
                connection = connection or self.db.application_connection()
                ids = app.client.enqueue_all(mixed, connection=connection)
                orders = [(each, job_id, 0) for each, job_id in zip(tokens, ids, strict=True)]
                orders += self.add_tied_jobs(connection, tokens[-1] + 1, earlier)
                for each, job_id in journeys:  # The payload of a transaction that rolls back must never arrive.
                    app.client.signal(job_id, "go", each if keep else -1, connection=connection)
                connection.cursor().execute(f"INSERT INTO orders VALUES {str(orders)[1:-1]}")
                connection.commit() if keep else connection.rollback()
                job_ids.update(order[1] for order in orders if keep)
                earlier = orders[PER_TRANSACTION][:2] if keep else earlier
                if keep:
                    journeys = [order[:2] for order, job in zip(orders, mixed, strict=False) if job.task == "journey"]
            except (EnqueueError, DatabaseError, psycopg.Error, pymysql.Error, sqlite3.Error):
                with suppress(Exception):
                    connection.close()
                connection = None
            time.sleep(0.01)

    def add_tied_jobs(self, connection, first, earlier):
        """A batch with a callback. One member comes after two others, and after a job of an earlier transaction."""
        *tokens, merging, last = range(first, first + TIED_PER_TRANSACTION)
        with app.client.batch(connection=connection) as batch:
            jobs = [app.flaky.job(tokens[-2]), app.limited.job(tokens[-1], "hot")]
            ids = [handle.id for handle in batch.add(map(app.fetch.job, tokens[:-3]))]
            blended = app.blended.using(after=ids[0]).job(tokens[-3], f"k{first // 60 % 20}")
            ids += [handle.id for handle in batch.add(blended, jobs)]
            parents = [*zip(tokens[:2], ids, strict=False), *([earlier] if earlier else [])]
            ids.append(batch.add(app.merge.using(after=[job_id for _, job_id in parents]).job(merging))[0].id)
            callback = app.plain.using(after=batch, connection=connection).delay(last)
        self.awaited |= {merging: [token for token, _ in parents], last: [*tokens, merging], tokens[-3]: tokens[:1]}
        members = zip([*tokens, merging], ids, strict=True)
        return [*((token, job_id, batch.id) for token, job_id in members), (last, callback.id, 0)]

    def workers(self, indexes):
        with suppress(psutil.Error):
            return {app.identity(child) for index in indexes for child in self.supervisors[index].children("worker")}
        return set()

    def strike(self, name, index=None):
        self.revive()
        index = self.chance.randrange(3) if index is None else index
        # Until it has started it may ignore QUIT, as all do that a shell put in the background.
        supervisor = self.wait_for_start(index) if name in ("term", "quit") else self.supervisors[index]
        # On SQLite, a process that is suspended in a write holds up all the others.
        widespread = name in ("crash database", "hold lock") or (name == "suspend" and not self.db.server)
        reach = (
            []
            if name in ("drop connections", "kill dispatcher", "kill scheduler")
            else list(self.supervisors)
            if widespread
            else [index]
        )
        fault = Fault(name, time.monotonic(), self.workers([index] if name == "suspend" else reach))
        self.faults.append(fault)
        length = self.chance.choice([1, THRESHOLD + 1.5])
        if name == "kill supervisor":
            supervisor.stop(signal.SIGKILL)
        elif name.startswith("kill"):
            with suppress(psutil.Error):
                for child in supervisor.children(name.split()[1]):
                    fault.victims.add(app.identity(child))
                    child.kill()
        elif name in ("term", "quit"):
            supervisor.stop(signal.SIGTERM if name == "term" else signal.SIGQUIT)
        elif name == "drop connections":
            self.proxies[index].drop_all()
        elif name == "hold lock":
            with self.db.link.atomic():
                time.sleep(length)
        else:
            before = self.workers(reach)
            self.interrupt(name, index, length)
            self.faults.append(Fault("aftermath", fault.at, before | self.workers(reach)))

    def interrupt(self, name, index, length):
        if name == "suspend":
            self.supervisors[index].signal_tree(signal.SIGSTOP)
            time.sleep(length)
            self.supervisors[index].signal_tree(signal.SIGCONT)
        elif name == "stall":
            self.proxies[index].stall()
            time.sleep(length)
            self.proxies[index].resume()
        else:
            self.db.server.crash()
            time.sleep(length)
            self.db.server.start()
            self.db.reconnect()


def mixed_job(token, chance, is_deployed):
    roll = chance.random()
    if token % JOBS_PER_CRASHER == 100:
        return app.crasher.job(token)
    if roll < 0.1:
        return app.limited.job(token, chance.choice(["hot", f"cold{chance.randrange(50)}"]))
    if roll < 0.15:
        return app.flaky.job(token)
    if roll < 0.25:
        return app.plain.using(wait=round(chance.uniform(0.1, 3), 3)).job(token)
    if roll < 0.3:
        return app.plain.using(unique_key=chance.randrange(200)).job(token)
    if roll < 0.4:
        return app.awaited.job(token)
    if roll < 0.43 and is_deployed:
        return app.client.job("newly_limited", [token, "new"])
    if roll < 0.48 and is_deployed:
        return app.client.job("new_task", [token])
    if 0.5 < roll < 0.55:
        return app.ordered.job(token, f"k{chance.randrange(20)}")
    if 0.55 < roll < 0.67:
        return app.client.job(chance.choice(["debounced", "fair", "fair", "expiring"]), [token])
    if 0.67 < roll < 0.73:
        return app.client.job(chance.choice(["paying", "paying", "journey"]), [token])
    if 0.73 < roll < 0.76:
        return app.redrawn.job(token, f"d{chance.randrange(3)}")
    if 0.76 < roll < 0.78:
        return chance.choice([app.client.job("report", [token, "reports"]), app.limited.job(token, "narrow")])
    if 0.78 < roll < 0.8:
        return app.client.job("stoppable", [token]) if roll < 0.795 else app.refused.job(token, "api")
    return app.plain.job(token)
