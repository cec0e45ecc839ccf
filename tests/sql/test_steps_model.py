"""Drives each dialect's steps, sleeps, signals and completing with the same random operations as their model."""

import random

from pysqlq.errors import Refused
from tests.sql.steps_model import ModelJob

NAMES = "abc"


class Driver:
    def __init__(self, db, seed):
        self.db = db
        self.chance = random.Random(seed)
        db.empty()
        db.set_clock()
        self.jobs = []
        self.worker = db.worker(transactional=["task"])

    def some_job(self):
        """Mostly one that runs."""
        return self.chance.choice([job for job in self.jobs if job.is_claimed] * 4 + self.jobs[-4:])

    def value(self):
        return str(self.chance.randrange(1000))

    def enqueue(self):
        self.jobs.append(ModelJob(self.db.enqueue()))

    def save(self):
        entries, expected = [], []
        for job in [self.some_job() for _ in range(2)]:
            kind = self.chance.choice(["step", "sleep", "receive", "receive", "checkpoint"])
            details = (
                {"value": self.value()} if kind in ("step", "checkpoint") else {"wait": self.chance.choice([2, 9])}
            )
            name = self.chance.choice(NAMES)
            details = {} if kind == "receive" and self.chance.random() < 0.4 else details
            entries.append({"id": job.id, "kind": kind, "name": None if kind == "checkpoint" else name, **details})
            expected.append(job.save(self.db.now, kind, name, **details))
        assert [each.answer for each in self.worker.save_all(entries)] == expected

    def work(self):
        outcomes = []
        for job in [job for job in self.jobs if job.is_claimed and self.chance.random() < 0.5]:
            outcome = self.chance.choices(["waiting", "interrupted", "failed", "finished"], [8, 1, 2, 1])[0]
            name = self.chance.choice([name for name, step in job.steps.items() if step.state == "waiting"] or NAMES)
            outcomes.append({"id": job.id, "outcome": outcome, "name": name})
            job.record(outcome, name)
        expected = [job for job in self.jobs if job.state(self.db.now) == "ready"][:2]
        assert [claim.id for claim in self.worker.work(outcomes, 2)] == [job.id for job in expected]
        for job in expected:
            job.claim()

    def signal(self):
        job, name, payload = self.chance.choice(self.jobs), self.chance.choice(NAMES), self.value()
        job.signal(name, payload)
        self.db.store.signal(job.id, name, payload)

    def complete(self):
        job, allowed = self.some_job(), True
        try:
            self.db.store.complete(self.worker.id, job.id, None)
        except Refused:
            allowed = False
        assert allowed == job.complete()

    def change(self):
        job = self.chance.choice(self.jobs)
        operation = self.chance.choice(
            ["retry", "restart"] if job.ending else ["cancel", "run_now", "run_now", "restart"]
        )
        assert getattr(self.db.store, operation)([job.id]) == getattr(job, operation)(self.db.now)

    def wait(self):
        self.db.advance(3)

    def run(self, steps):
        db = self.db
        self.enqueue()
        operations = [self.enqueue, self.save, self.work, self.signal, self.complete, self.change, self.wait]
        for _ in range(steps):
            self.chance.choices(operations, [1, 10, 7, 3, 0.7, 4, 2])[0]()
            db.follow_up()
            db.store.dispatch(100)
            rows = db.query("SELECT id, state, attempts FROM sqlq_jobs ORDER BY id")
            assert rows == [(job.id, job.state(db.now), job.attempts) for job in self.jobs]
            job = self.some_job()
            listed = [(step.kind, step.name, step.state, step.value) for step in db.store.list_steps(job.id)]
            assert listed == job.listing(db.now)
        db.store.deregister(self.worker.id)
        db.store.discard([job.id for job in self.jobs])
        db.follow_up()
        assert db.rows_left() == []


def test_the_dialect_agrees_with_the_model(db, pytestconfig):
    for seed in range(max(pytestconfig.getoption("model_examples") // 8, 2)):
        print("seed", seed)
        Driver(db, seed).run(steps=120)
