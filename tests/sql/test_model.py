"""Drives each dialect with the same random operations as one reference model."""

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.sql.model import LIMITS, MAX_ATTEMPTS, RATE, Model

PATTERNS = [["*"], ["b", "a*"], ["ab"]]
QUEUES = st.sampled_from(["a", "ab", "b"])
WORKERS = st.sampled_from([0, 0, 1, 2])
KINDS = st.sampled_from([("plain", None), ("limited", None), ("rated", None), *(("plain", key) for key in LIMITS)])
OUTCOMES = st.sampled_from(["finished", "finished", "errored", "errored", "failed", "snoozed", "released", "discarded"])


class QueueMachine(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db = db
        db.empty()
        db.set_clock()
        db.store.publish({"settings": {"max_attempts": MAX_ATTEMPTS}})
        db.declare("limited", limit_to=1, limit_key="group")
        db.declare("rated", rate_to=RATE, rate_per=10, rate_key="group")
        self.model = Model(db.now)
        self.workers = [self.new_worker(index) for index in range(len(PATTERNS))]

    def new_worker(self, index):
        return self.db.worker(queues=PATTERNS[index], heartbeat_interval=1e6, alive_threshold=0.5)

    @rule(
        kind=KINDS,
        queue=QUEUES,
        priority=st.integers(-1, 1),
        wait=st.sampled_from([0, 0, 0, 5]),
        unique_key=st.sampled_from([None, None, "u"]),
        copies=st.integers(1, 4),
    )
    def enqueue(self, kind, queue, priority, wait, unique_key, copies):
        task, key = kind
        options = {"queue": queue, "priority": priority, "wait": wait, "unique_key": unique_key}
        for job_id in self.db.enqueue_many(
            copies, task, concurrency_key=key, concurrency_limit=LIMITS.get(key), **options
        ):
            if owner := self.model.owner(task, unique_key):
                assert job_id == owner
            else:
                assert job_id not in self.model.jobs
                self.model.add(job_id, task, queue, priority, wait, key, unique_key)

    @rule(index=WORKERS, outcomes=st.lists(OUTCOMES, max_size=3), idle=st.integers(0, 4), repeated=st.booleans())
    def work(self, index, outcomes, idle, repeated):
        worker, outcomes_sent = self.workers[index], []
        for job, outcome in zip(self.model.held_by(worker.id), outcomes, strict=False):
            outcomes_sent.append({"id": job.id, "outcome": outcome} | ({"wait": 4} if outcome == "snoozed" else {}))
            self.model.settle(job, outcome)
        asleep = not outcomes_sent and self.db.store.peek(worker.id) != 0
        expected = self.model.claim(worker.id, PATTERNS[index], idle)
        assert not (asleep and expected)
        assert [claim.id for claim in worker.work(outcomes_sent, idle)] == expected
        if repeated:
            worker.seq -= 1
            assert [claim.id for claim in worker.work(outcomes_sent, idle)] == expected

    @rule(index=WORKERS, idle=st.integers(1, 6))
    def claim(self, index, idle):
        self.work(index, [], idle, False)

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
    @rule(operation=st.sampled_from(["discard", "cancel", "retry", "run_now"]), choice=st.integers(0, 50))
    def change(self, operation, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        assert getattr(self.db.store, operation)([job.id]) == self.model.change(operation, job)

    @precondition(lambda self: self.model.jobs)
    @rule(choice=st.integers(0, 50))
    def ask_why(self, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        wait = self.db.store.get_wait(job.id)
        assert (wait and wait.wait_kind) in self.model.wait_kinds(job)

    @precondition(lambda self: self.model.jobs)
    @rule(choice=st.integers(0, 50))
    def delete_by_hand_and_mend(self, choice):
        job = list(self.model.jobs.values())[choice % len(self.model.jobs)]
        assert self.db.store.list_damage() == {}
        self.db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=job.id)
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

    @rule(index=WORKERS)
    def prune(self, index):
        dead, living = self.workers[index], [worker.id for worker in self.workers if worker is not self.workers[index]]
        self.let_time_pass_and_dispatch(1, 0)
        self.db.store.heartbeat(living)
        assert [row[0] for row in self.db.store.prune(living[0])] == [dead.id]
        self.model.lose(dead.id)
        self.workers[index] = self.new_worker(index)

    @invariant()
    def jobs_agree(self):
        rows = self.db.query("SELECT id, state, wait_kind, waits_on, attempts, crashes, process_id FROM sqlq_jobs")
        assert all((row[2] is None) == (row[3] is None) for row in rows)
        found = {row[0]: ("ready" if row[2] in ("limit", "rate") else row[1], *row[4:]) for row in rows}
        assert found == {job.id: (job.state, job.attempts, job.crashes, job.holder) for job in self.model.jobs.values()}


def test_the_dialect_agrees_with_the_model(db, pytestconfig):
    run_state_machine_as_test(
        seed(2027)(lambda: QueueMachine(db)),
        settings=settings(
            max_examples=pytestconfig.getoption("model_examples"),
            stateful_step_count=60,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
