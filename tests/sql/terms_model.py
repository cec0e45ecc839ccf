"""What order, debounce, fairness and expiry must do. It has no notes: each state is worked out from the lines."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass(eq=False)
class ModelJob:
    id: int
    version: int
    options: dict
    created_at: float
    run_at: float
    expires_at: float | None
    ending: str | None = None
    is_claimed: bool = False
    has_started: bool = False
    ids: set = field(default_factory=set)

    @property
    def keeps_turn(self):
        return "order_key" in self.options and self.options.get("order_on_failure") != "continue"

    @property
    def is_holder(self):
        return self.ending == "failed" and self.keeps_turn


@dataclass
class TermsModel:
    now: float
    jobs: list = field(default_factory=list)
    lines: dict = field(default_factory=lambda: defaultdict(list))
    cursors: dict = field(default_factory=dict)

    def state(self, job):
        if job.ending or job.is_claimed:
            return job.ending or "claimed"
        if "order_key" in job.options and self.lines[job.options["order_key"]][0] is not job:
            return "blocked"
        return "scheduled" if job.run_at > self.now else "ready"

    def join(self, job):
        if "order_key" in job.options:
            self.lines[job.options["order_key"]].append(job)

    def leave(self, job):
        if job in (line := self.lines[job.options.get("order_key")]):
            line.remove(job)

    def enqueue(self, job_id, version, options):
        expires_at = self.now + options["expires_in"] if "expires_in" in options else None
        job = ModelJob(job_id, version, options, self.now, self.now + options.get("wait", 0), expires_at)
        for earlier in self.jobs:
            is_overdue = "order_key" in earlier.options and earlier.created_at + options.get("max_wait", 0) <= self.now
            is_open = not (earlier.has_started or earlier.ending or is_overdue)
            if is_open and "debounce_key" in options and earlier.options.get("debounce_key") == options["debounce_key"]:
                self.leave(earlier)
                earlier.version, earlier.options, earlier.expires_at = version, options, expires_at
                earlier.run_at, job = job.run_at, earlier
                break
        else:
            self.jobs.append(job)
        job.run_at = min(job.run_at, job.created_at + options.get("max_wait", float("inf")))
        job.ids.add(job_id)
        self.join(job)

    def claim_one(self):
        ready = [job for job in self.jobs if self.state(job) == "ready"]
        if not ready:
            return None
        priority = min(job.options["priority"] for job in ready)
        line = [job for job in ready if job.options["priority"] == priority]
        cursor = self.cursors.get(priority, "")
        job = min(line, key=lambda job: ((key := job.options.get("fair_key", "")) <= cursor, key, job.id))
        if any("fair_key" in each.options for each in line):
            self.cursors[priority] = job.options.get("fair_key", "")
        job.is_claimed = job.has_started = True
        return job

    def end(self, job, ending):
        job.ending, job.is_claimed = ending, False
        if not job.is_holder:
            self.leave(job)

    def record(self, job, outcome, wait):
        if outcome in ("finished", "failed"):
            self.end(job, outcome)
        else:
            job.is_claimed, job.run_at = False, self.now + wait

    def retry(self, job):
        if job.ending not in ("failed", "cancelled"):
            return 0
        if not job.is_holder:
            self.join(job)
        job.ending, job.expires_at, job.run_at = None, None, self.now
        return 1

    def cancel(self, job):
        if job.ending and not job.is_holder:
            return 0
        self.end(job, "cancelled")
        return 1

    def discard(self, job):
        self.leave(job)
        self.jobs.remove(job)
        return 1

    def expire(self):
        for job in self.jobs:
            if job.expires_at and job.expires_at <= self.now and not job.is_claimed:
                self.cancel(job)
