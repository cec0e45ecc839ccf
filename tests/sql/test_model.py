"""Drives each dialect with the same random operations as one reference model."""

import json
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from pysqlq.client.managing.changing import APPLIES_TO
from pysqlq.values.records import ScheduleDefinition, Tick
from tests.sql.model import ALIVE_THRESHOLD, LIMITS, MAX_ATTEMPTS, RATE, Model, ModelWorker, RulesModel, SchedulesModel

SORTS_OF_WORKER = [(["*"], None), (["b", "a*"], "never"), (["ab"], None), (["*"], "only")]
SUPERVISOR = 999
QUEUES = st.sampled_from(["a", "ab", "b"])
WORKERS = st.sampled_from([0, 0, 1, 1, 2, 3])
KINDS = st.sampled_from([("plain", None), ("limited", None), ("rated", None), *(("plain", key) for key in LIMITS)])
OUTCOMES = st.sampled_from(
    [
        *("finished", "errored", "stalled", "released") * 2,
        "finished",
        "failed",
        "snoozed",
        "discarded",
        "will retry",
        "gave up",
        "unknown",
        "unfit",
    ]
)
DETAILS = {"snoozed": {"wait": 4}, "stalled": {"company": 5}}
TASK_CHOICES = st.sampled_from([None, None, {"only": ["limited", "plain"]}, {"except": ["plain"]}, {"only": []}])
AHEAD = st.sampled_from([0, 0, 2, 20])
PROMISES = st.sampled_from([None, 0.15, 0.15])
OPERATIONS = st.sampled_from(["discard", "cancel", "retry", "run_now"])


class QueueMachine(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db = db
        db.empty()
        db.set_clock()
        db.store.publish({"settings": {"max_attempts": MAX_ATTEMPTS}})
        db.declare("limited", limit_to=1, limit_key="group")
        db.declare("rated", rate_to=RATE, rate_per=10, rate_key="group")
        self.model = Model(db.now, free_key_rows=None if db.dialect == "sqlite" else set())
        self.workers = [self.new_worker(index) for index in range(len(SORTS_OF_WORKER))]

    def new_worker(self, index):
        patterns, suspects = SORTS_OF_WORKER[index]
        worker = self.db.worker(
            queues=patterns,
            suspects=suspects,
            supervisor_id=SUPERVISOR,
            heartbeat_interval=1e6,
            alive_threshold=ALIVE_THRESHOLD,
        )
        self.model.workers[index : index + 1] = [ModelWorker(worker.id, patterns, suspects, self.db.now)]
        return worker

    @rule(
        kind=KINDS,
        queue=QUEUES,
        priority=st.integers(-1, 1),
        wait=st.sampled_from([0, 0, 0, 5]),
        unique_key=st.sampled_from([None, None, "u"]),
        copies=st.integers(1, 4),
        marks=st.booleans(),
    )
    def enqueue(self, kind, queue, priority, wait, unique_key, copies, marks):
        task, key = kind
        options = {"queue": queue, "priority": priority, "wait": wait, "unique_key": unique_key}
        for job_id in self.db.enqueue_many(
            copies, task, concurrency_key=key, concurrency_limit=LIMITS.get(key), mark_absorbed=marks, **options
        ):
            if owner := self.model.owner(task, unique_key):
                assert job_id == (-owner if marks else owner)
            else:
                assert job_id not in self.model.jobs
                self.model.add(job_id, task, queue, priority, wait, key, unique_key)

    @rule(
        index=WORKERS,
        outcomes=st.lists(OUTCOMES, max_size=3),
        idle=st.integers(0, 4),
        ahead=AHEAD,
        tasks=TASK_CHOICES,
        start_within=PROMISES,
        repeated=st.booleans(),
    )
    def work(self, index, outcomes, idle, ahead, tasks, start_within, repeated):
        worker, in_model = self.workers[index], self.model.workers[index]
        in_model.heartbeat_at = self.db.now
        ended = list(zip(self.model.held_by(in_model), outcomes, strict=False))
        outcomes_sent = [{"id": job.id, "outcome": outcome} | DETAILS.get(outcome, {}) for job, outcome in ended]
        self.model.record(in_model, ended, company=5)
        options = (tasks or {}) | ({"start_within": start_within} if start_within else {}) or None
        asleep = not outcomes_sent and self.db.store.peek(worker.id, options and json.dumps(options)) != 0
        expected = self.model.claim(in_model, idle, ahead, tasks, start_within)
        assert not (asleep and expected)
        for _ in range(1 + repeated):
            claims = [claim.id for claim in worker.work(outcomes_sent, idle, ahead, options)]
            if any(self.model.jobs[job_id].suspect_group for job_id in expected):  # Suspects all start at once.
                claims, expected = sorted(claims), sorted(expected)
            assert claims == expected
            worker.seq -= 1
        worker.seq += 1

    @rule(
        index=WORKERS,
        successes=st.sampled_from([0, 0, 1, 2]),
        idle=st.integers(1, 6),
        ahead=AHEAD,
        start_within=PROMISES,
    )
    def claim(self, index, successes, idle, ahead, start_within):
        self.work(index, ["finished"] * successes, idle, ahead, None, start_within, False)

    @rule(seconds=st.sampled_from([1, 6, 11, 70]), batch=st.sampled_from([0, 1, 100]))
    def let_time_pass_and_dispatch(self, seconds, batch):
        self.db.advance(seconds)
        self.model.now = self.db.now
        assert self.db.store.dispatch(batch) == self.model.dispatch(batch)

    @rule(queue=QUEUES)
    def pause_or_resume(self, queue):
        (self.db.store.resume if queue in self.model.paused else self.db.store.pause)(queue)
        self.model.paused ^= {queue}

    @precondition(lambda self: self.model.jobs)
    @rule(operation=OPERATIONS, choice=st.integers(0, 50))
    def change(self, operation, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        assert getattr(self.db.store, operation)([job.id]) == self.model.change(operation, job)

    @precondition(lambda self: self.model.jobs)
    @rule(choice=st.integers(0, 50))
    def ask_why(self, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        wait = self.db.store.get_wait(job.id)
        assert (wait and wait.wait_kind) in self.model.wait_kinds(job)
        for worker in self.model.workers:
            assert self.db.store.judge_error(worker.id, job.id) == self.model.judge_error(worker, job)
        in_need = {worker.id: "spare" for worker in self.model.workers if self.model.needs_a_spare(worker)}
        assert self.db.store.list_needs(SUPERVISOR) == in_need

    @rule(
        operation=OPERATIONS,
        queue=QUEUES,
        more=st.sampled_from([{"task": "plain"}, {"state": "failed"}, {"state": "claimed"}]),
    )
    def change_matching(self, operation, queue, more):
        selection = {"queue": queue, **more}
        low_id, high_id = min(self.model.jobs, default=1), max(self.model.jobs, default=1)
        found, _ = self.db.store.find_jobs(selection, low_id, high_id, newest_first=False, page_size=999)
        assert [job.id for job in found] == [job.id for job in self.model.matching(selection)]
        counted = self.db.store.count_matching(operation, selection, low_id, high_id)
        assert counted == ([job.id for job in found if job.state in APPLIES_TO[operation]], None)
        changed = self.db.store.change_matching(operation, selection, low_id, high_id)
        assert changed == (self.model.change_matching(operation, selection), None)

    @precondition(lambda self: self.model.jobs)
    @rule(choice=st.integers(0, 50))
    def delete_by_hand_and_mend(self, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        assert self.db.store.list_damage() == {}
        table = "finished" if (self.db.dialect, job.state) == ("postgres", "finished") else "job"
        self.db.query(f"DELETE FROM sqlq_{table}_rows WHERE id = :id", id=job.id)
        expected = self.model.delete_by_hand(job)
        if self.db.dialect == "sqlite":  # There a unique key is an entry in an index, and goes with its job.
            expected.pop("unique keys", None)
        assert self.db.store.list_damage() == expected
        self.db.store.mend()
        assert self.db.store.list_damage() == {}

    @rule(limit=st.integers(1, 3))
    def publish_a_limit(self, limit):
        self.db.declare("limited", limit_to=limit, limit_key="group")
        self.model.declared_limit = limit
        for worker in self.model.workers:
            worker.unknown_tasks.pop("limited", None)

    @rule(index=WORKERS, by_hand=st.booleans())
    def prune(self, index, by_hand):
        dead, living = self.workers[index], [worker.id for worker in self.workers if worker is not self.workers[index]]
        self.let_time_pass_and_dispatch(1, 0)
        self.db.store.heartbeat(living)
        for worker in self.model.workers:
            worker.heartbeat_at = self.db.now if worker.id in living else worker.heartbeat_at
        self.check_health()
        assert self.db.store.list_needs(living[0]) == {dead.id: "prune"}
        if by_hand:
            assert self.db.store.release_process(dead.id) == (1, len(self.model.held_by(self.model.workers[index])))
        else:
            assert [row[0] for row in self.db.store.prune(living[0])] == [dead.id]
        self.model.lose(self.model.workers[index])
        self.workers[index] = self.new_worker(index)

    def check_health(self):
        store, model = self.db.store, self.model
        alive = {process.id: process.health != "dead" for process in store.survey_processes()}
        assert alive == {worker.id: model.is_alive(worker) for worker in model.workers}
        assert [(death.process_id, death.released) for death in store.list_deaths()] == model.deaths
        assert {row.queue: row.jobs for row in store.list_backlogs(999) if row.kind == "overdue"} == model.overdue()
        tallies = Counter()
        for bucket in store.list_task_stats(None):
            tallies[bucket.task, bucket.measure] += bucket.jobs * (bucket.measure != "wait")
        assert tallies == model.tallies

    def teardown(self):
        self.check_health()

    @invariant()
    def jobs_agree(self):
        rows = self.db.query("SELECT id, state, wait_kind, waits_on, attempts, crashes, process_id FROM sqlq_jobs")
        assert all((row[2] is None) == (row[3] is None) for row in rows)
        found = {row[0]: ("ready" if row[2] in ("limit", "rate") else row[1], *row[4:]) for row in rows}
        assert found == {job.id: (job.state, job.attempts, job.crashes, job.holder) for job in self.model.jobs.values()}


class GatesMachine(RuleBasedStateMachine):
    """Jobs with two gates, and workers with ranges of priority. A waiter may then start a call or a repair later than
    the model's would. So the model checks each claim, and that every job runs in the end."""

    RANGES = (range(-1, 3), range(-1, 1), range(1, 3))

    def __init__(self, db):
        super().__init__()
        self.db = db
        db.empty()
        db.set_clock()
        db.declare("limited", limit_to=2, limit_key="group")
        db.declare("rated", rate_to=RATE, rate_per=10, rate_key="group")
        self.model = Model(db.now, declared_limit=2)
        self.workers = [db.worker(min_priority=each[0], max_priority=each[-1]) for each in self.RANGES]
        self.model.workers = [
            ModelWorker(worker.id, ["*"], priorities=each)
            for worker, each in zip(self.workers, self.RANGES, strict=True)
        ]

    @rule(
        task=st.sampled_from(["plain", "limited", "rated"]),
        key=st.sampled_from([None, *LIMITS]),
        queue=st.sampled_from(["a", "b"]),
        priority=st.integers(-1, 2),
        copies=st.integers(1, 3),
    )
    def enqueue(self, task, key, queue, priority, copies):
        options = {"queue": queue, "priority": priority, "concurrency_key": key, "concurrency_limit": LIMITS.get(key)}
        for job_id in self.db.enqueue_many(copies, task, **options):
            self.model.add(job_id, task, queue, priority, 0, key, None)

    @rule(
        index=st.integers(0, 2),
        outcomes=st.lists(st.sampled_from(["finished", "finished", "released"]), max_size=3),
        idle=st.integers(0, 3),
        ahead=AHEAD,
    )
    def work(self, index, outcomes, idle, ahead):
        model, in_model = self.model, self.model.workers[index]
        ended = list(zip(model.held_by(in_model), outcomes, strict=False))
        model.record(in_model, ended)
        in_line = model.in_line(in_model, lambda job: job.state == "ready")
        sent = [{"id": job.id, "outcome": outcome} for job, outcome in ended]
        claims = [model.jobs[claim.id] for claim in self.workers[index].work(sent, idle, ahead, {"start_within": 0.15})]
        assert len(claims) <= idle + ahead
        assert claims == [job for job in in_line if job in claims]
        for job in claims:
            assert model.has_room(job)
            model.start(job, in_model, 0.15)
        if len(claims) == idle + ahead:
            in_line = in_line[: in_line.index(claims[-1])] if claims else []
        assert all(job.gates for job in in_line if job not in claims)

    @rule(seconds=st.sampled_from([4, 11]))
    def let_time_pass(self, seconds):
        self.db.advance(seconds)
        self.model.now = self.db.now

    def teardown(self):
        """The worker that takes every priority needs no repair to finish the rest."""
        for index in (1, 2):
            self.work(index, ["released"] * 99, 0, 0)
        fruitless = 0
        while unfinished := sum(job.state != "finished" for job in self.model.jobs.values()):
            self.work(0, ["finished"] * 99, 3, 20)
            if not self.model.held_by(self.model.workers[0]) and self.db.store.peek(self.workers[0].id) != 0:
                self.let_time_pass(11)
            fruitless = (fruitless + 1) * (
                unfinished == sum(job.state != "finished" for job in self.model.jobs.values())
            )
            assert fruitless < 10


class RulesMachine(RuleBasedStateMachine):
    RELEASES = st.sampled_from([("first", 1), ("second", 2), ("third", 3), ("like the first", 1), ("", 4), ("", 5)])

    def __init__(self, db):
        super().__init__()
        self.db = db
        db.empty()
        db.set_clock()
        self.model = RulesModel(db.now)

    @rule(release=RELEASES, starting=st.booleans())
    def publish(self, release, starting):
        fingerprint, limit = release
        task = {"name": "task", "limit_to": limit}
        self.db.store.publish({"tasks": [task], "fingerprint": fingerprint or None, "starting": starting})
        self.model.publish(fingerprint, limit, starting)

    @rule(release=RELEASES)
    def start_a_supervisor(self, release):
        self.publish(release, True)
        supervisor = self.db.worker(kind="supervisor", fingerprint=release[0] or None, alive_threshold=1e9)
        self.model.supervisors[supervisor.id] = release[0]
        self.model.choose()

    @precondition(lambda self: self.model.supervisors)
    @rule(choice=st.integers(0, 9), and_the_rest=st.booleans())
    def stop_a_supervisor(self, choice, and_the_rest):
        running = list(self.model.supervisors)
        for supervisor_id in running if and_the_rest else [running[choice % len(running)]]:
            self.db.store.deregister(supervisor_id)
            del self.model.supervisors[supervisor_id]
            self.model.choose()

    @rule()
    def let_time_pass_and_prune(self):
        self.db.advance(1000)
        self.model.now = self.db.now
        self.db.store.prune(0)
        self.model.choose()

    @invariant()
    def rules_agree(self):
        assert self.db.query("SELECT max(limit_to) FROM sqlq_tasks") == [(self.model.in_force,)]
        for fingerprint, limit in list(self.model.limits.items())[-1:]:
            assert bool(self.db.store.list_overruled(fingerprint)) == (limit != self.model.in_force)


class SchedulesMachine(RuleBasedStateMachine):
    NAMES = st.sampled_from(["a", "b", "c"])

    def __init__(self, db):
        super().__init__()
        self.db = db
        db.empty()
        db.set_clock()
        db.declare()
        self.scheduler = db.worker(kind="scheduler")
        self.model = SchedulesModel(db.now)

    def definition(self, name):
        return ScheduleDefinition(name, "every second", "task", None, None, None)

    @rule(name=NAMES)
    def put_or_remove(self, name):
        if name in self.model.cursors:
            assert self.db.store.remove_schedule(name) == self.model.remove(name)
        else:
            self.db.store.put_schedule(self.definition(name), stored=True)
            self.model.put(name)

    @rule(offers=st.dictionaries(NAMES, st.tuples(st.integers(-4, 1), st.integers(0, 5))), seconds=st.integers(0, 3))
    def let_time_pass_and_tick(self, offers, seconds):
        self.db.advance(seconds)
        now = self.model.now = int(self.db.now)
        ticks = [Tick(self.definition(name), True, now + at, now + again) for name, (at, again) in offers.items()]
        expected = {tick.definition.name for tick in ticks if self.model.tick(tick.definition.name, *tick[2:])}
        assert self.db.store.tick_all(self.scheduler.id, ticks).keys() == expected

    @rule(name=NAMES)
    def run_by_hand(self, name):
        assert bool(self.db.store.run_schedule(name, None)) == self.model.run_by_hand(name)

    @invariant()
    def schedules_agree(self):
        due = {name: found.done_until for name, found in self.db.store.find_schedules([], 9).items()}
        assert due == self.model.due()
        assert self.db.store.peek_schedules() == (self.model.now, min(self.model.next_at.values(), default=None))
        assert sum(self.db.counts().values()) == self.model.ticks


@pytest.mark.parametrize(
    ("machine", "share"), [(QueueMachine, 1), (GatesMachine, 0.3), (RulesMachine, 0.15), (SchedulesMachine, 0.1)]
)
def test_the_dialect_agrees_with_the_model(db, pytestconfig, machine, share):
    run_state_machine_as_test(
        seed(2027)(lambda: machine(db)),
        settings=settings(
            max_examples=max(int(share * pytestconfig.getoption("model_examples")), 2),
            stateful_step_count=60,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
