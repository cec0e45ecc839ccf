"""The upgrade from 0.1.0 on a million kept jobs, beside that release's producer and workers."""

import functools
from contextlib import closing

from tests.install.stored import store_everything
from tests.install.under_load import install_old, upgrade_under_load
from tests.support.releases import install_first_release
from tests.support.site import Site

JOBS = 1_000_000


def add_finished(db):
    worker = db.worker(queues=["history"])
    db.enqueue_many(JOBS, queue="history")
    while claims := worker.claim(5000):
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in claims])
    db.store.deregister(worker.id)


def add_blocked(db):
    """These are the costliest, as the upgrade writes to each. A claim would park only 1,000 at a time."""
    db.enqueue_many(JOBS, queue="backlog", concurrency_key="k")
    db.query("UPDATE sqlq_job_rows SET state = 'blocked', waits_on = 'limit:k' WHERE queue = 'backlog'")
    if db.dialect == "postgres":
        db.query("VACUUM sqlq_job_rows")


def upgrade(state, add_jobs, db, folder):
    first_release = install_first_release(folder / "first-release")
    with closing(Site(folder, db.url)) as site:
        install_old(site, first_release)
        store_everything(db)
        add_jobs(db)
        timings = upgrade_under_load(db, site, first_release, first_release)
        site.supervisors.clear()
    return {
        f"a million {state}: migrate, s": timings.migration,
        f"a million {state}: longest wait of an enqueue or a job, s": max(timings[1:]),
    }


def measurements():
    for kind in ("postgres", "sqlite", "mariadb"):
        for state, add_jobs in (("finished", add_finished), ("blocked", add_blocked)):
            yield f"upgrade {state}", kind, "pysqlq", functools.partial(upgrade, state, add_jobs)
