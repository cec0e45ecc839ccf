"""Minutes of steady enqueueing and draining on PostgreSQL, with and without an old snapshot held open."""

import os
import time
from contextlib import ExitStack

from benchmarks import app
from benchmarks.draining import deployed
from tests.support import holders

MINUTES = int(os.environ.get("BENCH_SOAK_MINUTES", "30"))
OFFERED = 5000  # jobs a second
MOST_BEHIND = 50_000


def soak(db, folder, old_snapshot):
    with deployed(db, folder) as site, ExitStack() as held:
        # History is cleared after half a minute rather than a day, so that the run reaches its steady state.
        site.write("pysqlq.toml", 'app = "app:client"\nclear_finished_jobs_after = 30')
        (worker,) = site.supervise().ready().children("worker")
        if old_snapshot:
            held.enter_context(holders.report(db))
        found, sent, counts = {}, [], []
        name = f"soak{', old snapshot' * old_snapshot}"
        for minute in range(1, MINUTES + 1):
            started, count = time.monotonic(), 0
            while (elapsed := time.monotonic() - started) < 60:
                behind = len(sent) * 100 > MOST_BEHIND and db.state(sent[-MOST_BEHIND // 100]) in ("ready", "claimed")
                if behind or count > elapsed * OFFERED:
                    time.sleep(0.01)
                else:
                    sent.append(app.client.enqueue_all(app.nothing.job(n) for n in range(100))[-1])
                    count += 100
            counts.append(count)
            if minute in (1, 10, 20, MINUTES):
                ((size,),) = db.query(
                    "SELECT pg_total_relation_size('sqlq_job_rows') + pg_total_relation_size('sqlq_finished_rows')"
                )
                label = f"{name}, minute {minute}"
                found |= {f"{label}, jobs/s": count / 60, f"{label}, tables MB": size / 1e6}
                found[f"{label}, worker MB"] = worker.memory_info().rss / 1e6
        return found | {f"{name}, slowest minute, jobs/s": min(counts) / 60}


def measurements():
    yield "soak", "postgres", "pysqlq", lambda db, folder: soak(db, folder, False)
    yield "soak_old_snapshot", "postgres", "pysqlq", lambda db, folder: soak(db, folder, True)
