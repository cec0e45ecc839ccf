"""The upgrade from the last release on a million kept jobs, beside that release's producer and workers."""

import functools
from contextlib import closing

from tests.install.stored import store_everything
from tests.install.under_load import Load, install_old
from tests.support.releases import LAST_RELEASE, unpack_release
from tests.support.site import Site

JOBS = 1_000_000


def add_finished(db):
    worker = db.worker(queues=["history"])
    db.enqueue_many(JOBS, queue="history")
    while claims := worker.claim(5000):
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in claims])
    db.store.deregister(worker.id)


def add_blocked(db):
    """A claim would park only 1,000 at a time."""
    db.enqueue_many(JOBS, queue="backlog", concurrency_key="k")
    parked = "state = 'blocked', wait_kind = 'limit', waits_on = 'limit:k'"
    db.query(f"UPDATE sqlq_job_rows SET {parked} WHERE queue = 'backlog'")
    if db.dialect == "postgres":
        db.query("VACUUM sqlq_job_rows")


def upgrade(state, add_jobs, db, folder):
    release = unpack_release(LAST_RELEASE, folder / "release")
    with closing(Site(folder, db.url)) as site:
        install_old(site, release)
        store_everything(db, release)
        add_jobs(db)
        load = Load(db, site, release, release)
        seconds, waits = load.migrate()[0], load.finish()
        site.supervisors.clear()
    return {
        f"a million {state}: migrate, s": seconds,
        f"a million {state}: longest wait of an enqueue or a job, s": max(waits),
    }


def measurements():
    for kind in ("postgres", "sqlite", "mariadb"):
        for state, add_jobs in (("finished", add_finished), ("blocked", add_blocked)):
            yield f"upgrade {state}", kind, "pysqlq", functools.partial(upgrade, state, add_jobs)
