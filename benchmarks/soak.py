"""Minutes of steady enqueueing and draining on PostgreSQL, with and without an old snapshot held open."""

import os
import time

from benchmarks import app
from benchmarks.draining import deployed

MINUTES = int(os.environ.get("BENCH_SOAK_MINUTES", "10"))
OFFERED = 5000  # jobs a second
MOST_BEHIND = 50_000


def soak(db, folder, old_snapshot):
    with deployed(db, folder) as site:
        # History is cleared after half a minute rather than a day, so that the run reaches its steady state.
        site.write("pysqlq.toml", 'app = "app:client"\nclear_finished_jobs_after = 30')
        (worker,) = site.supervise().ready().children("worker")
        if old_snapshot:
            db.connect().run_script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        found, sent = {}, []
        for minute in range(1, MINUTES + 1):
            started, count = time.monotonic(), 0
            while (elapsed := time.monotonic() - started) < 60:
                behind = len(sent) * 100 > MOST_BEHIND and db.state(sent[-MOST_BEHIND // 100]) in ("ready", "claimed")
                if behind or count > elapsed * OFFERED:
                    time.sleep(0.01)
                else:
                    sent.append(app.client.enqueue_all(app.nothing.job(n) for n in range(100))[-1])
                    count += 100
            if minute in (1, 2, 5, MINUTES):
                ((size,),) = db.query(
                    "SELECT pg_total_relation_size('sqlq_job_rows') + pg_total_relation_size('sqlq_finished_rows')"
                )
                label = f"soak{', old snapshot' * old_snapshot}, minute {minute}"
                found |= {f"{label}, jobs/s": count / 60, f"{label}, tables MB": size / 1e6}
                found[f"{label}, worker MB"] = worker.memory_info().rss / 1e6
        return found


def measurements():
    yield "soak", "postgres", "pysqlq", lambda db, folder: soak(db, folder, False)
    yield "soak_old_snapshot", "postgres", "pysqlq", lambda db, folder: soak(db, folder, True)
