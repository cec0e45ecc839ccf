"""Drives each dialect's order, debounce, fairness and expiry with the same random operations as their model."""

import json
import random

from tests.sql.terms_model import TermsModel


class Driver:
    def __init__(self, db, seed):
        self.db = db
        self.chance = random.Random(seed)
        db.empty()
        db.set_clock()
        self.model = TermsModel(db.now)
        self.worker = db.worker()
        self.version = 0

    def enqueue(self):
        chance, options = self.chance, {"priority": self.chance.choice([0, 0, 0, 1])}
        if chance.random() < 0.6:
            options |= {"order_key": chance.choice("ab"), "order_on_failure": chance.choice(["hold", "continue"])}
        if chance.random() < 0.3:
            options |= {"debounce_key": chance.choice("xy"), "wait": chance.choice([0, 5]), "max_wait": 8}
        elif chance.random() < 0.15:
            options["wait"] = 5
        if chance.random() < 0.6:
            options["fair_key"] = chance.choice("pqr")
        if chance.random() < 0.3:
            options["expires_in"] = chance.choice([2, 20])
        self.version += 1
        self.model.enqueue(self.db.enqueue(args=[self.version], **options), self.version, options)

    def work(self):
        """The call that records an outcome also claims the job whose turn that makes it."""
        outcomes = []
        for job in [job for job in self.model.jobs if job.is_claimed and self.chance.random() < 0.6]:
            outcome = self.chance.choice(["finished", "finished", "failed", "will retry", "snoozed"])
            outcomes.append({"id": job.id, "outcome": outcome, "wait": self.chance.choice([0, 4])})
            self.model.record(job, outcome, outcomes[-1]["wait"])
        self.model.expire()
        expected = self.model.claim_one()
        claims = [(claim.id, json.loads(claim.args)) for claim in self.worker.work(outcomes, 1)]
        assert claims == ([(expected.id, [expected.version])] if expected else [])

    def change(self):
        operation = self.chance.choice(["retry", "retry", "cancel", "discard"])
        # Whether a debounced job takes in later enqueues once it has been retried is left to the dialect.
        jobs = [job for job in self.model.jobs if not job.is_claimed and job.ending != "finished"]
        jobs = [job for job in jobs if operation != "retry" or "debounce_key" not in job.options]
        if jobs:
            job = self.chance.choice([job for job in jobs if job.ending == "failed"] + jobs[-4:])
            changed = getattr(self.db.store, operation)([self.chance.choice(sorted(job.ids))])
            assert changed == getattr(self.model, operation)(job)

    def wait(self):
        self.db.advance(3)
        self.model.now = self.db.now

    def compare(self):
        model = self.model
        rows = self.db.query("SELECT id, state, args FROM sqlq_jobs ORDER BY id")
        assert rows == [(job.id, model.state(job), f"[{job.version}]") for job in model.jobs]
        turns = {turn.key: (turn.job_id, turn.waiters) for turn in self.db.store.list_turns()}
        lines = {key: line for key, line in model.lines.items() if line[1:] or (line and line[0].ending)}
        assert turns == {key: (line[0].id, len(line) - 1) for key, line in lines.items()}

    def run(self, steps):
        for _ in range(steps):
            self.chance.choices([self.enqueue, self.work, self.change, self.wait], [6, 8, 3, 2])[0]()
            self.model.expire()
            self.db.follow_up()
            self.db.store.dispatch(100)
            self.compare()
        self.db.store.deregister(self.worker.id)
        self.db.store.discard([job.id for job in self.model.jobs])
        self.db.follow_up()
        assert self.db.rows_left() == []


def test_the_dialect_agrees_with_the_model(db, pytestconfig):
    for seed in range(max(pytestconfig.getoption("model_examples") // 8, 3)):
        print("seed", seed)
        Driver(db, seed).run(steps=90)
