"""Runs a program as a race between three producers, two workers, an operator, a dispatcher and a long reader.

Each is a thread with a connection of its own, and does its share of the operations in order. It may run ahead of the
others by a few operations, so that neighbours in the program meet in the database. The database's clock runs by
itself.
"""

import itertools
import math
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from pysqlq.errors import Deadlock, Refused
from pysqlq.store import Store
from pysqlq.values.records import Tick
from tests.model import calls, closing
from tests.model.closing import Row, list_rows
from tests.model.history import Enqueue, History, Message, Process, Run, Save, Setting, Transaction
from tests.model.programs import OPENING, SCHEDULES, WORKERS, pick
from tests.model.promises import Promises
from tests.support import holders
from tests.support.database import SqlWorker, wait_until

ACTORS = ("producer 0", "producer 1", "late producer", "worker 0", "worker 1", "operator", "dispatcher")
SECOND = 0.005  # A program's second lasts this long in a race.
LEAD = 5  # An operation may begin once all but this many of those before it have.
LONGEST_LINGER = 0.05
UNAPPLIED = "SELECT 1 FROM sqlq_overrides WHERE due_at < set_at"
EXPECTED_REFUSALS = "the batch has ended|names no batch|can't wait|no longer holds it"


def actor_of(name, arguments):
    if name in ("enqueue", "signal", "complete"):  # A job completes itself on one of the application's connections.
        return f"producer {arguments.get('producer', arguments.get('worker', 0)) % 2}"
    if name in ("work", "save", "go_on", "note_jam") or (name == "lose" and arguments["how"] in ("crash", "stop")):
        return f"worker {arguments['worker'] % 2}"
    if name == "enqueue_late":
        return "late producer"
    return "dispatcher" if name in ("age", "hold_or_let_go", "wait", "clear", "repair", "sweep", "tick") else "operator"


def scaled(options):
    return {
        name: value * SECOND if name in ("wait", "max_wait", "expires_in") else value for name, value in options.items()
    }


@dataclass
class Worker:
    real: SqlWorker
    process: Process
    held: dict = field(default_factory=dict)  # It has the run of each job.
    waits_at: dict = field(default_factory=dict)  # It has the name of the step that told each job to wait.


class Racing:
    def __init__(self, db, clock):
        self.db, self.clock = db, clock
        self.patience = 600 if db.is_emulated else 120
        self.stores = {actor: Store(db.connect()) for actor in ACTORS if actor != "producer 1"}
        self.stores["producer 1"] = db.store_on(
            db.application_connection(autocommit=True)
        )  # At the server's isolation.
        self.own = threading.local()
        self.progress = threading.Condition()
        self.reader = calls.Reader()

    @property
    def store(self):
        return getattr(self.own, "store", self.db.store)

    def run(self, program):
        db = self.db
        self.reader.let_go()
        db.empty()
        calls.declare_other_tasks(db.store)
        self.clock.set(None)
        self.history, self.process_ids = History(), itertools.count(2)
        self.workers, self.supervisor_ids, self.paused, self.scheduled = {}, [], set(), set()
        self.open_rows = []  # These jobs have been enqueued by transactions that are still open.
        self.begun, self.ended, self.working, self.has_failed = set(), set(), set(), False
        db.store.register(1, {"kind": "scheduler"})
        for name, arguments in OPENING:
            getattr(self, name)(**arguments)

        self.program = program
        with ThreadPoolExecutor(len(ACTORS)) as threads:
            list(threads.map(self.play, ACTORS, itertools.repeat(program)))

        self.clock.set(int(time.time()) + 2)
        closing.follow_all_notes(db, self.clock)
        Promises(db, self.history).check_at_rest()
        for name, arguments in closing.operations(db):
            getattr(self, name)(**arguments)
        closing.follow_all_notes(db, self.clock)
        Promises(db, self.history).check_at_the_end()
        closing.check_nothing_is_left(db, self.clock)
        self.reader.let_go()

    def play(self, actor, program):
        self.own.store = self.stores[actor]
        for index, (name, arguments) in enumerate(program):
            if actor_of(name, arguments) != actor:
                continue
            with self.progress:
                # Nobody waits for the late producer to begin, as it may still be in its last transaction.
                earlier = [each for each in range(index - LEAD) if program[each][0] != "enqueue_late"]
                self.progress.wait_for(lambda earlier=earlier: self.has_failed or self.begun.issuperset(earlier))
                if self.has_failed:
                    return
                self.begun.add(index)
                self.progress.notify_all()
            try:
                getattr(self, name)(**arguments)
            except BaseException as error:
                self.has_failed = True
                error.add_note(f"The {actor} was at operation {index}: {name} {arguments}")
                raise
            finally:
                with self.progress:
                    self.ended.add(index)
                    self.progress.notify_all()

    @contextmanager
    def transaction(self, commits, lingers, has_unique_key=False):
        transaction = Transaction(time.monotonic())
        try:
            with calls.transaction(self.store, commits):
                yield transaction
                self.linger(lingers, has_unique_key)
                transaction.committing_at = time.monotonic()
            if commits:
                transaction.committed_at = time.monotonic()
        except Refused as error:
            assert re.search(EXPECTED_REFUSALS, str(error)), error
        except Deadlock:
            if not has_unique_key:  # Producers that take the same keys in different orders may deadlock.
                raise

    def linger(self, operations, has_unique_key):
        if not operations or self.db.dialect == "sqlite":  # There the others could only wait for the write lock.
            return
        with self.progress:
            target = len(self.ended) + operations
            self.progress.wait_for(lambda: len(self.ended) >= target, LONGEST_LINGER)
            # An operator may wait for a unique key, so only without one must every call for work get through.
            under_way = set() if has_unique_key else set(self.working)
            assert self.progress.wait_for(lambda: not under_way & self.working, self.patience), "a worker waits for us"

    def worker(self, index):
        if index not in self.workers:
            real = calls.register(self.store, next(self.process_ids), index, alive_threshold=1e9)
            self.workers[index] = Worker(real, Process(real.id, WORKERS[index].get("workflows", True)))
        return self.workers[index]

    # A producer's operations.

    def enqueue(self, groups, producer=0, commits=True, lingers=0):
        rows, added = list_rows(self.store), []
        with self.transaction(commits, lingers, any("unique_key" in group for group in groups)) as transaction:
            for group in groups:
                added += self.add_group(group, rows + added, transaction)
                self.open_rows = added
        self.open_rows = []

    def enqueue_late(self, groups, lingers):
        """The transaction stays open for as long as the others take, so any that waits for it fails the test."""
        rows = list_rows(self.store)
        others = {index for index, (name, _) in enumerate(self.program) if name != "enqueue_late"}
        with self.transaction(commits=True, lingers=0) as transaction:
            for group in groups:
                self.add_group(group, rows, transaction)
                with self.progress:
                    target = len(self.ended) + lingers * (self.db.dialect != "sqlite")
                    assert self.progress.wait_for(
                        lambda target=target: self.has_failed or len(self.ended) >= target or others <= self.ended,
                        self.patience,
                    ), "the others wait for us"

    def add_group(self, group, rows, transaction):
        options, added = scaled(calls.options_of(group, rows)), []
        for number, job_id in zip(group["numbers"], map(abs, calls.enqueue(self.store, group, options)), strict=True):
            self.note_enqueue(job_id, group["task"], f"[{number}]", options, transaction)
            added.append(Row(job_id, group["task"], "ready", None, None, None, f"[{number}]"))
        return added

    def note_enqueue(self, job_id, task, args, options, transaction):
        self.history.enqueues.append(Enqueue(job_id, task, args, options, transaction, time.monotonic()))

    def signal(self, job, name, payload, producer=0, commits=True, lingers=0):
        if row := pick(list_rows(self.store), job):
            with self.transaction(commits, lingers) as transaction:
                self.store.signal(row.id, name, payload)
                self.history.signals.append(Message(row.id, transaction, name, payload))

    def complete(self, worker, job, commits=True, lingers=0):
        if (worker := self.workers.get(worker)) and (row := pick(list_rows(self.store), job)):
            with self.transaction(commits, lingers) as transaction:
                self.store.complete(worker.real.id, row.id, None)
                self.history.completions.append(Message(row.id, transaction))

    # A worker's operations.

    def work(self, worker, outcomes=(), first=0, idle=0, ahead=0, options=None, repeats=False):
        index, worker = worker, self.worker(worker)
        sent = [scaled(each) for each in calls.outcomes_for(list(worker.held), outcomes, first)]
        asked_at = time.monotonic()
        for each in sent:
            worker.held[each["id"]].stopped_at = asked_at
            if "name" in each:
                each["name"] = worker.waits_at.get(each["id"], each["name"])
        try:
            claims = self.call_for_work(worker, sent, idle, ahead, options or None)
            for each in sent:
                worker.held.pop(each["id"]).outcome = each
            for claim in claims:
                assert claim.id not in worker.held, f"job {claim.id} was claimed by the worker that holds it"
                assert asked_at < worker.process.drained_at, f"job {claim.id} was claimed by a draining worker"
                run = Run(claim.id, claim.args, worker.process, None if self.clock.now else asked_at, time.monotonic())
                worker.held[claim.id] = run
                self.history.runs.append(run)
            if repeats:
                worker.real.seq -= 1
                again = self.call_for_work(worker, sent, idle, ahead, options or None)
                assert sorted(claim.id for claim in again) == sorted(claim.id for claim in claims)
        except Refused as error:
            assert "stale worker" in str(error) and worker.process.lost_at < time.monotonic(), error
            del self.workers[index]

    def call_for_work(self, worker, *arguments):
        call = object()
        self.working.add(call)
        try:
            return worker.real.work(*arguments)
        finally:
            with self.progress:
                self.working.remove(call)
                self.progress.notify_all()

    def save(self, worker, entries):
        worker, rows = self.worker(worker), list_rows(self.store)
        picked = [
            (pick(rows, entry["job"]), {name: entry[name] for name in entry if name != "job"}) for entry in entries
        ]
        self.save_entries(worker, [{"id": row.id, **entry} for row, entry in picked if row])

    def go_on(self, worker, first, entry):
        index, worker = worker, self.worker(worker)
        if not worker.held:
            return self.work(index, idle=1)
        job_id = list(worker.held)[first % len(worker.held)]
        born = [each for each in self.history.enqueues if each.options.get("child_of") == job_id]
        entry = calls.entry_of(entry, list_rows(self.store) + self.open_rows, [each.id for each in born])
        committed = {each.id for each in born if each.transaction.has_committed}
        (answer,) = self.save_entries(worker, [{"id": job_id, **entry}])
        if answer == "ended":
            lost = {row.id for row in self.store.list_joined(job_id, entry["name"]) if row.state is None}
            assert not lost & committed or worker.process.lost_at < time.monotonic(), f"a child was not kept: {lost}"
        if answer == "waiting":
            self.work(index, [{"outcome": "waiting", "name": entry["name"]}], first, idle=1)
        return None

    def note_jam(self, worker, queue):
        self.store.note_jam(self.worker(worker).real.id, queue, 0)

    def save_entries(self, worker, entries):
        entries, began_at, answers = list(map(scaled, entries)), time.monotonic(), []
        for entry, (answer, value, _) in zip(entries, worker.real.save_all(entries), strict=True):
            answers.append(answer)
            if answer == "lost":
                assert entry["id"] not in worker.held or worker.process.lost_at < time.monotonic(), entry
                continue
            assert entry["id"] in worker.held, entry
            self.history.saves.append(Save(entry, began_at, answer, value or entry.get("value"), time.monotonic()))
            if answer == "waiting":
                worker.waits_at[entry["id"]] = entry["name"]
        return answers

    def lose(self, worker, how):
        """An operator gives a worker up behind its back. It finds that out at its next call."""
        if lost := self.workers.get(worker):
            lost.process.lost_at = min(lost.process.lost_at, time.monotonic())
            if how in ("prune", "release"):
                self.store.release_process(lost.real.id)
            else:
                self.store.deregister(lost.real.id, crashed=how == "crash")
                del self.workers[worker]

    # An operator's operations.

    def change(self, action, jobs):
        rows = list_rows(self.store) + self.open_rows
        ids = [row.id for each in jobs if (row := pick(rows, each))]
        self.history.named[action].update(ids)
        changed = self.store.cancel(ids, "ann") if action == "cancel" and jobs[1:] else getattr(self.store, action)(ids)
        assert changed <= len(self.history.enqueues)

    def restart_from(self, jobs, name):
        rows = list_rows(self.store)
        ids = [row.id for each in jobs if (row := pick(rows, each))]
        self.history.named["restart"].update(ids)
        assert self.store.restart_from(ids, name) <= len(ids)

    def change_matching(self, action, selection):
        ids, _ = self.store.count_matching(action, selection, 1, 2**62)
        if ids:
            self.history.named[action].update(ids)
            assert self.store.change_matching(action, selection | {"ids": ids}, min(ids), max(ids), "bob")[1] is None

    def pause_or_resume(self, queue):
        (self.store.resume if queue in self.paused else self.store.pause)(queue)
        self.paused ^= {queue}

    def drain(self, worker, with_siblings):
        workers = [each for index, each in list(self.workers.items()) if with_siblings or index == worker]
        if workers:
            try:
                self.store.drain(calls.SUPERVISOR if with_siblings else workers[0].real.id)
            except Refused:
                assert all(each.process.lost_at < time.monotonic() for each in workers)
            for each in workers:
                each.process.drained_at = min(each.process.drained_at, time.monotonic())

    def set_override(self, kind, name, key, n, per=None, duration=None, commits=True, lingers=0):
        history, setting = self.history, Setting((kind, name, key), n)
        for earlier in history.overrides:
            if earlier.subject == setting.subject:
                earlier.until = min(earlier.until, time.monotonic())
        is_covered = any(each.subject == setting.subject and each.since == math.inf for each in history.overrides)
        if n is not None:
            history.overrides.append(setting)
        if kind == "rate":
            history.rates.append((n or 0, (per or math.inf) * SECOND))
        with self.transaction(commits, lingers):
            self.store.set_override(kind, name, key, n, per and per * SECOND, duration and duration * SECOND)
        if commits and not (duration or is_covered):
            wait_until(lambda: not (self.store.follow_up() or self.store.link.run(UNAPPLIED)), self.patience)
            setting.since = time.monotonic()

    def delete_by_hand(self, job):
        """Nothing is promised of a job that is deleted in a race, so this only mends what is not broken."""
        self.store.mend()

    def inspect(self, job):
        if row := pick(list_rows(self.store), job):
            self.store.get_wait(row.id)
            self.store.list_related(row.id, 99)
        self.store.list_turns()

    def publish_settings(self, settings):
        self.history.settings.append(settings)
        self.store.publish({"settings": settings})

    def publish_rate(self, starts, seconds):
        self.history.rates.append((starts, seconds * SECOND))
        calls.publish_rate(self.store, starts, seconds * SECOND)

    def publish_limit(self, fingerprint, limit, starting):
        self.history.limits.append(limit)
        calls.publish_limit(self.store, fingerprint, limit, starting)

    def start_supervisor(self, fingerprint, limit):
        self.publish_limit(fingerprint, limit, starting=True)
        self.supervisor_ids.append(next(self.process_ids))
        self.store.register(self.supervisor_ids[-1], {"kind": "supervisor", "fingerprint": fingerprint or None})

    def stop_supervisors(self, first, most):
        for process_id in self.supervisor_ids[first % (len(self.supervisor_ids) or 1) :][:most]:
            self.store.deregister(process_id)
            self.supervisor_ids.remove(process_id)

    def put_or_remove_schedule(self, name):
        if name in self.scheduled:
            assert self.store.remove_schedule(name)
        else:
            self.store.put_schedule(calls.schedule(name), stored=True)
        self.scheduled ^= {name}

    def run_schedule(self, name):
        began_at = time.monotonic()
        job_id = self.store.run_schedule(name, None)
        assert bool(job_id) == (name in self.scheduled)
        if job_id:
            self.note_recurring({name: job_id}, began_at)

    def note_recurring(self, added, began_at):
        for name, job_id in added.items():
            task, options = SCHEDULES[name]
            self.note_enqueue(job_id, task, "[]", options, Transaction(began_at, began_at, time.monotonic()))

    # A dispatcher's and a scheduler's operations.

    def wait(self, seconds, dispatches):
        if self.clock.now:
            self.clock.advance(seconds)
        assert self.store.dispatch(dispatches) <= dispatches

    def clear(self, ended):
        self.history.cleared.update(("finished", *ended))
        self.store.clear_ended(*(-1 if state in ended else None for state in ("cancelled", "failed")))
        self.store.clear_finished(-1, 1000)

    def hold_or_let_go(self):
        self.reader.hold_or_let_go(self.db)

    def age(self):
        holders.age(self.store)
        if self.db.dialect == "postgres":
            assert self.store.link.run("SELECT sqlq_count_lost_rows()")[0][0] == 0

    def repair(self):
        self.store.repair()

    def sweep(self):
        self.store.break_all_waits()
        self.store.offer_places()

    def tick(self, offers, seconds):
        """It offers each tick twice, as two schedulers would."""
        now, ticked = int(time.time() * 64), []  # Every database stores these fractions of a second exactly.
        ticks = [Tick(calls.schedule(name), True, (now + at) / 64, now // 64) for name, (at, _) in offers.items()]
        for _ in range(2):
            began_at = time.monotonic()
            added = self.store.tick_all(1, ticks)
            self.note_recurring(added, began_at)
            ticked += added
        assert len(ticked) == len(set(ticked)), "a tick was enqueued twice"
