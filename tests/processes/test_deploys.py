"""Two releases of an application under real supervisors. APP_RELEASE says which one a process is."""

from tests.support.database import wait_until

RELEASES = """
NEW = os.environ.get("APP_RELEASE") == "new"

@client.task(limit=Limit(1, key="account" if NEW else "user"))
def charge(account, user):
    nap(0.01)

if NEW:
    client.task(nap.definition.function, name="fresh")
"""
HOOKED = """
def fail(latch):
    hold(latch)
    raise ValueError

async def fail_async(latch):
    await hold_async(latch)
    raise ValueError

for function in (fail, fail_async):
    client.task(function, retry_in=0).on("failure")(lambda job, error: note_job("failure"))
"""


def test_an_old_supervisor_that_restarts_neither_erases_a_rule_nor_takes_a_new_tasks_jobs(site, db):
    site.extend_app(RELEASES)
    site.run("migrate")
    db.store.pause("default")
    for user in range(12):
        db.enqueue("charge", [7, user], limit_key=f"charge/{user}")
    site.supervise(APP_RELEASE="new").ready()
    old = site.supervise().ready()
    assert 'rules stay in force, for the task "charge"' in old.log
    db.store.resume("default")
    wait_until(lambda: db.counts() == {"finished": 12})
    assert site.most_at_once() == 1

    db.enqueue_many(60, "fresh")
    wait_until(lambda: db.counts() == {"finished": 72})
    assert db.query("SELECT count(*) FROM sqlq_jobs WHERE run_at > created_at") == [(0,)]


def test_a_worker_that_loads_newer_code_than_its_supervisor_publishes_it(local_site):
    supervisor = local_site.supervise().ready()
    local_site.extend_app('client.task(nap.definition.function, name="fresh", limit=Limit(1, key="key"))')
    supervisor.children("worker")[0].kill()
    supervisor.ready(2)
    for _ in range(2):
        local_site.run("enqueue", "fresh", "[1]")
    local_site.wait_for_events("end", 2)
    assert local_site.most_at_once() == 1


def test_the_failure_hook_fires_exactly_when_the_job_fails_for_good(site, db):
    site.extend_app(HOOKED)
    site.configure(max_attempts=1, workers=[{"threads": 4}])
    site.run("migrate")
    (site.folder / "pysqlq.toml").unlink()
    site.run("migrate", "--app", "app:client")
    tasks = ("fail", "fail_async")
    once = [db.enqueue(task, ["first"]) for task in tasks]
    cancelled = [db.enqueue(task, ["first"]) for task in tasks]
    thrice = [db.enqueue(task, ["second"]) for task in tasks]
    site.supervise("--app", "app:client")
    site.wait_for_events("start", 6)
    db.store.cancel(cancelled)
    site.release("first")
    wait_until(lambda: db.counts() == {"failed": 2, "cancelled": 2, "claimed": 2})
    db.store.publish({"settings": {"max_attempts": 3}})
    site.release("second")
    wait_until(lambda: db.counts() == {"failed": 4, "cancelled": 2})
    fired = sorted((event["id"], event["attempt"]) for event in site.events("failure"))
    assert fired == [(job_id, 1) for job_id in once] + [(job_id, 3) for job_id in thrice]
