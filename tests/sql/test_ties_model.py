"""Drives each dialect's batches and dependencies with the same random operations as their reference model."""

import json
import random

import pytest

from pysqlq.errors import Refused
from tests.sql.ties_model import TiesModel

NO_SUCH_JOB = 10**15


class Driver:
    def __init__(self, db, seed):
        self.db = db
        self.chance = random.Random(seed)
        self.model = TiesModel(keeps_finished=seed % 4 != 1, keeps_failed=seed % 4 != 2)
        db.empty()
        settings = {"preserve_finished_jobs": self.model.keeps_finished, "destroy_failed_jobs": seed % 4 == 2}
        db.store.publish({"settings": settings})
        self.worker = db.worker()

    def recent(self, jobs):
        return self.chance.choice(jobs[-6:]) if jobs else None

    def enqueue(self):
        """A few jobs that no note is followed between, as in one transaction."""
        chance, model = self.chance, self.model
        for _ in range(chance.randint(1, 5)):
            jobs = list(model.jobs.values())
            batch = self.recent([job for job in jobs if job.is_batch][-2:]) if chance.random() < 0.7 else None
            # A job that joins a batch as that is cancelled may end either way, if it needs no worker to end.
            is_late = batch and batch.is_cancelling
            is_batch = not is_late and chance.random() < 0.2
            options = {"batch": batch and batch.id}
            if jobs and not is_batch and not is_late and chance.random() < 0.55:
                after = [self.recent(jobs).id for _ in range(chance.choice([0, 1, 1, 1, 2, 3]))]
                after += [NO_SUCH_JOB] * (chance.random() < 0.05)
                options |= {"after": after, "when": chance.choice(["succeeded"] * 3 + ["failed", "ended"])}
            call = "pysqlq.batch" if is_batch else "task", None, json.dumps(options)
            if model.refuses(batch, options.get("after")):
                with pytest.raises(Refused):
                    self.db.store.enqueue(*call)
                continue
            job = model.add(self.db.store.enqueue(*call), is_batch, batch, options.get("after"), options.get("when"))
            if is_late:
                model.cancel(job)

    def work(self):
        """The call that records an outcome also claims whatever that lets run."""
        held = [job for job in self.model.kept() if job.state == "claimed"]
        outcomes = []
        for job in self.chance.sample(held, self.chance.randint(0, len(held))):
            outcome = self.chance.choice(["finished"] * 5 + ["failed"] * 3 + ["released", "discarded"])
            outcomes.append({"id": job.id, "outcome": outcome, "result": f"[{job.id}]"})
            self.model.record(job, outcome)
        self.model.settle()
        idle = self.chance.randint(0, 4)
        expected = [job for job in self.model.kept() if job.state == "ready"][:idle]
        assert [claim.id for claim in self.worker.work(outcomes, idle)] == [job.id for job in expected]
        for job in expected:
            job.state = "claimed"
            inputs = [(row.id, row.state, row.result) for row in self.db.store.list_inputs(job.id)]
            assert inputs == [(parent.id, parent.state, parent.result) for parent in job.parents or ()]

    def change(self):
        operation = self.chance.choice(["retry", "retry", "retry", "cancel", "cancel", "discard"])
        jobs = self.model.kept()
        likely = [job for job in jobs if job.is_batch or job.state == ("failed" if operation == "retry" else "ready")]
        if job := self.recent(likely if self.chance.random() < 0.6 else jobs):
            assert getattr(self.db.store, operation)([job.id]) == getattr(self.model, operation)(job)

    def clear(self):
        assert self.db.store.clear_finished(-1, 1000) == self.model.clear()

    def compare(self):
        kept = self.model.kept()
        rows = self.db.query("SELECT id, state, batch_id FROM sqlq_jobs ORDER BY id")
        assert rows == [(job.id, job.state, job.batch and job.batch.id) for job in kept]
        batches = self.db.query("SELECT id, total, pending, finished, failed, cancelled FROM sqlq_batches ORDER BY id")
        assert batches == [(job.id, *job.counts()) for job in kept if job.is_batch]
        if job := self.recent(kept):
            members = [member.id for member in job.members if member.is_kept]
            assert [member.id for member in self.db.store.list_members(job.id, 999)] == members
            related = self.db.store.list_related(job.id, 999)
            dependents = [other.id for other in kept if any(parent is job for parent in other.parents or ())]
            assert [row.id for row in related if row.relation == "dependent"] == dependents

    def run(self, steps):
        for _ in range(steps):
            self.chance.choices([self.enqueue, self.work, self.change, self.clear], [4, 8, 5, 0.7])[0]()
            self.model.settle()
            self.db.follow_up()
            self.compare()
        self.db.store.deregister(self.worker.id)
        self.db.store.discard(list(self.model.jobs))
        self.db.follow_up()
        assert self.db.rows_left() == []


def test_the_dialect_agrees_with_the_model(db, pytestconfig):
    for seed in range(max(pytestconfig.getoption("model_examples") // 4, 3)):
        print("seed", seed)
        Driver(db, seed).run(steps=80)
