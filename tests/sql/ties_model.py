"""What batches and dependencies must do. It has no notes: after each change it applies the rules until none applies."""

from collections import Counter
from dataclasses import dataclass, field

ENDED = ("finished", "failed", "cancelled", "discarded")


@dataclass
class TiedJob:
    id: int
    is_batch: bool
    batch: "TiedJob | None"
    parents: "list[TiedJob | None] | None"  # An element is None where the id matched no kept job.
    when: str
    state: str
    is_kept: bool = True
    is_let_run: bool = False
    is_cancelling: bool = False
    cause: "TiedJob | None" = None
    result: str | None = None
    members: list = field(default_factory=list, repr=False)

    @property
    def has_ended(self):
        return self.state in ENDED

    def counts(self):
        by_state = Counter(member.state for member in self.members)
        ended = by_state["finished"], by_state["failed"], by_state["cancelled"] + by_state["discarded"]
        return len(self.members), len(self.members) - sum(ended), *ended


@dataclass
class TiesModel:
    keeps_finished: bool
    keeps_failed: bool
    jobs: dict[int, TiedJob] = field(default_factory=dict)

    def kept(self):
        return [job for job in self.jobs.values() if job.is_kept]

    def refuses(self, batch, parent_ids):
        if batch and not (batch.is_kept and batch.is_batch and batch.state == "blocked"):
            return True
        return bool(batch) and any(job.id in (parent_ids or ()) for job in (batch, *self.waiting_for(batch)))

    def waiting_for(self, job):
        """The jobs that can't end before this one does."""
        for other in self.kept():
            is_dependent = (
                not other.is_let_run
                and other.state != "finished"
                and any(parent is job for parent in other.parents or ())
            )
            if other is job.batch or is_dependent:
                yield other
                yield from self.waiting_for(other)

    def add(self, job_id, is_batch, batch=None, parent_ids=None, when="succeeded"):
        parents = None
        if parent_ids or (parent_ids is not None and when == "failed"):
            parents = [job if (job := self.jobs.get(each)) and job.is_kept else None for each in parent_ids]
        state = "blocked" if is_batch or parents is not None else "ready"
        job = self.jobs[job_id] = TiedJob(job_id, is_batch, batch, parents, when, state)
        if batch:
            batch.members.append(job)
        return job

    def end(self, job, state):
        job.state = state
        is_destroyed = state == "failed" and not self.keeps_failed and not job.is_batch
        job.is_kept = not (is_destroyed or state == "discarded" or (state == "finished" and not self.keeps_finished))

    def reopen(self, job):
        job.state = "blocked" if job.is_batch or (job.parents is not None and not job.is_let_run) else "ready"
        job.cause, job.is_cancelling = None, False

    def record(self, job, outcome):
        if outcome == "finished":
            job.result = f"[{job.id}]"
            self.end(job, "finished")
        elif job.is_cancelling:
            self.end(job, "cancelled")
        elif outcome == "released":
            job.state = "ready"
        else:
            self.end(job, outcome)

    def cancel(self, job):
        job.cause = None
        if job.has_ended:
            return 0
        if job.is_batch or job.state == "claimed":
            job.is_cancelling = True
        else:
            self.end(job, "cancelled")
        for member in job.members:
            self.cancel(member)
        return 1

    def retry(self, job):
        is_midway = job.is_batch and job.state == "blocked" and not job.is_cancelling
        if not job.is_kept or not (is_midway or job.state in ("failed", "cancelled")):
            return 0
        changed = int(not is_midway or job.counts()[3] > 0)
        members = [member for member in job.members if member.state != "cancelled" or job.state == "cancelled"]
        self.reopen(job)
        for member in members:
            self.retry(member)
        return changed

    def discard(self, job):
        if job.state == "claimed":
            return 0
        job.state, job.is_kept = job.state if job.has_ended else "discarded", False
        return 1

    def clear(self):
        finished = [job for job in self.kept() if job.state == "finished"]
        for job in finished:
            job.is_kept = False
        return len(finished)

    def settle(self):
        while any(map(self.bring_back, self.kept())) or any(map(self.move_on, self.kept())):
            pass

    def bring_back(self, job):
        has_cause_gone = job.cause and job.cause.state not in ("failed", "cancelled", "discarded")
        if has_cause_gone or (job.is_batch and job.has_ended and job.counts()[1]):
            self.reopen(job)
            return True
        return False

    def move_on(self, job):
        if job.state != "blocked":
            return False
        if job.is_batch:
            total, pending, finished, _, _ = job.counts()
            if not pending:
                self.end(job, "cancelled" if job.is_cancelling else "finished" if finished == total else "failed")
        elif None in job.parents:
            self.end(job, "failed")
        elif all(parent.has_ended for parent in job.parents):
            cause = next((parent for parent in job.parents if parent.state != "finished"), None)
            if cause and job.when == "succeeded":
                self.end(job, "cancelled")
                job.cause = cause
            elif not cause and job.when == "failed":
                self.end(job, "finished")
            else:
                job.state, job.is_let_run = "ready", True
        return job.state != "blocked"
