"""Prints what the last release's driver reads through its listings. It is a program, which runs on that driver."""

import json
import sys

from tests.support.database import Database

store = Database(*sys.argv[1:]).store
ids = [job.id for job in store.list_jobs(100)]
found = {
    "jobs": [store.get_job(job_id) for job_id in ids],
    "terms": [store.link.call("get_terms", {"job_id": job_id}) for job_id in ids],
    "steps": [store.list_steps(job_id) for job_id in ids],
    "related": [store.list_related(job_id, 10) for job_id in ids],
    "inputs": [store.list_inputs(job_id) for job_id in ids],
    "found": store.find_jobs({"queue": "tied"}, 0, 2**62, newest_first=False, page_size=100),
    "counted": store.count_matching("retry", {}, 0, 2**62),
    "batches": [store.list_batches(10), store.list_members(store.list_batches(1)[0].id, 10)],
    "queues": [(queue.name, queue.paused, queue.counts) for queue in store.survey_queues(100, 100)[0]],
    "gates": [(gate.name, gate.capacity, gate.waiters) for gate in store.survey_gates()],
    "processes": [(process.id, process.health) for process in store.survey_processes()],
    "failures": store.list_failures(100),
    "deaths": store.list_deaths(),
    "figures": sorted(row for row in store.list_task_stats(None) if row.task),
    "history": sorted(store.list_task_history(3600, "tied")),
    "totals": list(map(int, store.list_samples(0)[-1][1:4])),
    "schedules": [row.definition for row in store.list_schedules()],
}
print(json.dumps({name: repr(value) for name, value in found.items()}))
