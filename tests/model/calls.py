"""Turns parts of a program into calls to the database, in the same way for both runners."""

import json
from contextlib import ExitStack, contextmanager, suppress

from pysqlq.values.records import ScheduleDefinition
from tests.model.programs import SCHEDULES, WORKERS, pick
from tests.model.reference.steps import TRANSACTIONAL
from tests.support import holders
from tests.support.database import SqlWorker

SUPERVISOR = 999


class RolledBack(Exception):
    pass


@contextmanager
def transaction(store, commits):
    with suppress(RolledBack), store.link.atomic():
        yield
        if not commits:
            raise RolledBack


def register(store, process_id, index, alive_threshold):
    details = {"supervisor_id": SUPERVISOR, "heartbeat_interval": 1e6, "alive_threshold": alive_threshold}
    return SqlWorker(store, process_id, {"workflows": True, "transactional": TRANSACTIONAL} | WORKERS[index] | details)


def options_of(group, jobs, id_of=lambda job: job.id):
    """The group's options, with its picks resolved among these jobs."""
    options = {
        name: value for name, value in group.items() if name not in ("task", "numbers", "batch", "after", "child_of")
    }
    if parent := "child_of" in group and pick(jobs, group["child_of"]):
        options["child_of"] = parent.id
    if batch := "batch" in group and pick([job for job in jobs if job.task == group["batch"][0]][-3:], group["batch"]):
        options["batch"] = batch.id
    if "after" in group:
        parents = [
            each if isinstance(each, int) else (job := pick(jobs, each)) and id_of(job) for each in group["after"]
        ]
        options["after"] = [parent_id for parent_id in parents if parent_id]
    else:
        options.pop("when", None)
    return options


def enqueue(store, group, options):
    """Returns the ids. One job and several take different paths through the SQL."""
    args = [f"[{number}]" for number in group["numbers"]]
    if len(args) == 1:
        return [store.enqueue(group["task"], args[0], json.dumps(options))]
    return store.enqueue_all(json.dumps([{"task": group["task"], "args": args, "options": options}]))


def entry_of(entry, jobs, children, id_of=lambda job: job.id):
    """Resolves the picks of a join, among these jobs or the ids of its own job's children."""
    given = {name: value for name, value in entry.items() if name != "jobs"}
    ids = []
    for each in entry.get("jobs", ()):
        if isinstance(each, int):
            ids.append(each)
        elif each[0] == "child" and children:
            ids.append(children[each[1] % len(children)])
        elif job := pick(jobs, each):
            ids.append(id_of(job))
    return given | ({"value": json.dumps(ids)} if "jobs" in entry else {})


def outcomes_for(job_ids, outcomes, first):
    """Gives each of a worker's jobs at most one of the outcomes."""
    first %= len(job_ids) or 1
    paired = zip(job_ids[first:] + job_ids[:first], outcomes, strict=False)
    return [{"id": job_id, "result": f"[{job_id}]", **outcome} for job_id, outcome in paired]


def declare_other_tasks(store):
    store.publish({"tasks": [{"name": "recurring"}, {"name": "keyed", "limit_to": 1, "limit_group": "accounts"}]})


def publish_limit(store, fingerprint, limit, starting):
    task = {"name": "limited", "limit_to": limit, "limit_key": "group"}
    store.publish({"tasks": [task], "fingerprint": fingerprint or None, "starting": starting})


def publish_rate(store, starts, seconds):
    store.publish({"tasks": [{"name": "rated", "rate_to": starts, "rate_per": seconds, "rate_key": "group"}]})


def schedule(name):
    task, options = SCHEDULES[name]
    return ScheduleDefinition(name, "every second", task, None, json.dumps(options), None)


class Reader:
    """A long report, which begins and ends in turn."""

    def __init__(self):
        self._stack = None

    def hold_or_let_go(self, db):
        if self._stack:
            self.let_go()
        else:
            self._stack = ExitStack()
            self._stack.enter_context(holders.report(db))

    def let_go(self):
        if self._stack:
            self._stack.close()
        self._stack = None
