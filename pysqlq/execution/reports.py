"""Reports, through which a worker logs what befell a job that it was not running, and runs that job's hooks."""

import json
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from pysqlq.codec import split_call
from pysqlq.errors import ArgumentError, JobCrashed, JobFailed, JobTimeout
from pysqlq.execution.context import RunningJob, running
from pysqlq.execution.hooks import fire, for_plain_code, log_thread_error
from pysqlq.execution.services import Services
from pysqlq.tasks.definition import Definition
from pysqlq.values.records import Claim

log = logging.getLogger("pysqlq.jobs")

UNSTARTED = ("unknown", "unfit", "blocked")


class _UnstartedJob(RunningJob):
    """Its arguments may be the very reason that it failed, and a hook that shows them must still work."""

    __slots__ = ()

    def arguments(self) -> tuple[Sequence[Any], dict[str, Any]]:
        try:
            return super().arguments()
        except ArgumentError:
            return split_call(json.loads(self.claim.args))


class Report:
    def __init__(self, claim: Claim, facts: dict[str, Any], services: Services) -> None:
        """The facts are those that sqlq_enqueue_reports gives."""
        meta = facts["meta"] if isinstance(facts["meta"], str | None) else json.dumps(facts["meta"])
        about = claim._replace(id=facts["id"], task=facts["task"], attempt=facts["attempt"], meta=meta)
        self._registry = services.registry
        self._has_failed = bool(facts.get("failed"))
        self._has_started = facts.get("outcome") not in UNSTARTED
        self.job = (RunningJob if self._has_started else _UnstartedJob)(about, services, None)
        cls = JobTimeout if facts.get("outcome") == "timed out" else JobCrashed if self._has_started else JobFailed
        self._error = cls(facts["error"] or "")
        # A report's run_at moves on each time that it is put off, so both times are the database's.
        self.awaits_task = claim.run_at < (facts.get("awaits_task_until") or 0)

    def tell(self, task: Definition | None) -> None:
        """Without the task, only the hooks that apply to every task run."""
        registry, job = self._registry, self.job
        try:
            with ExitStack() as contexts:
                contexts.callback(running.reset, running.set(job))
                if self._has_failed:
                    log.error("%s failed for good: %s", job, " ".join(str(self._error).split()))
                for around in registry.hooks_for("around", task):
                    contexts.enter_context(for_plain_code(around(job)))
                if self._has_started:
                    fire(registry, "error", task, job, self._error)
                if self._has_failed:
                    fire(registry, "failure", task, job, self._error)
        except Exception as problem:
            log_thread_error(registry, f"an around hook of {job} raised an error", problem)
