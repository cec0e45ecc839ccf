"""The database, or the way to it, fails."""

import time
from collections import Counter
from contextlib import closing

import psutil
import pytest

from pysqlq import Client, EnqueueError, EnqueueUncertain
from pysqlq.client import parts_of
from tests.support.database import wait_until
from tests.support.pgbouncer import behind_pgbouncer
from tests.support.proxy import Proxy

pytestmark = pytest.mark.slow

on_servers = pytest.mark.only("postgres", "mysql")


@pytest.fixture
def proxy(db):
    with closing(Proxy(db.url)) as made:
        yield made


def runs(site):
    return Counter(event["id"] for event in site.events("start"))


@on_servers
def test_work_resumes_after_a_crash_that_outlasts_the_threshold(private_db, site_on):
    db = private_db()
    site = site_on(db.url)
    recurring = {"tick": {"task": "mark", "schedule": "every second"}}
    site.configure(process_heartbeat_interval=0.2, process_alive_threshold=3, recurring=recurring)
    supervisors = [site.supervise().ready() for _ in range(2)]
    site.wait_for_events("mark")
    jobs = db.enqueue_many(600, "nap")
    site.wait_for_events("end", 20)
    db.server.crash()
    time.sleep(4)  # the length of the outage is the situation under test
    db.server.start()
    back_at = time.time()
    db.reconnect()
    wait_until(lambda: db.query("SELECT count(*) FROM sqlq_jobs WHERE task = 'nap' AND state = 'finished'") == [(600,)])
    wait_until(lambda: any(event["due"] > back_at + 4 for event in site.events("mark")))
    assert runs(site) == Counter(jobs)
    for supervisor in supervisors:
        assert "heartbeats" not in supervisor.log and "starting another" not in supervisor.log
        assert (
            supervisor.log.count("trying again") == supervisor.log.count("answers again") == 4
        )  # once for each process


@on_servers
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_dropped_work_call_is_repeated_harmlessly(site, db, proxy, when):
    jobs = db.enqueue_many(30, "nap") + db.enqueue_many(5, "limited_nap")
    for _ in range(6):
        proxy.drop_at(b'finished"', when)
    site.drain("--database", proxy.url)
    assert not proxy.has_traps()
    assert runs(site) == Counter(jobs)
    assert db.query("SELECT DISTINCT state, attempts FROM sqlq_jobs") == [("finished", 1)]


HAS_A_STEP = """
@client.task
def resumed():
    return current_job().step("first", note, "again")
"""


@on_servers
def test_a_job_keeps_its_steps_however_often_the_answer_with_its_claim_is_lost(site, db, client, proxy):
    site.extend_app(HAS_A_STEP)
    job, worker = client.enqueue("resumed"), db.worker()
    worker.save(*worker.claim(), name="first", kind="step", value='"stored"')
    db.store.deregister(worker.id)
    for _ in range(2):
        proxy.drop_at(b"start_within", "after")
    site.drain("--database", proxy.url)
    assert (job.wait(timeout=0), site.events("again"), proxy.has_traps()) == ("stored", [], False)


READS_INPUTS = """
@client.task(max_attempts=1)
def total():
    return sum(current_job().inputs)

@client.task(max_attempts=1)
async def async_total():
    return sum(await current_job().ainputs())
"""


@on_servers
@pytest.mark.parametrize("task", ["total", "async_total"])
def test_an_outage_while_a_job_reads_its_inputs_costs_no_attempt(site, db, client, proxy, task):
    site.extend_app(READS_INPUTS)
    dependent = client.enqueue(task, after=client.enqueue("add", [2, 3]))
    for _ in range(3):
        proxy.drop_at(b"list_inputs", "before")
    site.drain("--database", proxy.url)
    assert (dependent.wait(timeout=0), proxy.has_traps()) == (5, False)


@on_servers
@pytest.mark.parametrize("task", ["total", "async_total"])
def test_a_stop_releases_a_job_that_waits_to_read_its_inputs(site, db, client, proxy, task):
    site.extend_app(READS_INPUTS)
    dependent = client.enqueue(task, after=client.enqueue("add", [2, 3]))
    for _ in range(1000):
        proxy.drop_at(b"list_inputs", "before")
    supervisor = site.supervise("--database", proxy.url).wait_for_log("waits for its inputs")
    assert supervisor.stop() == 0
    job = db.job(dependent.id)
    assert (job.state, job.attempts, job.crashes) == ("ready", 0, 0)


@on_servers
@pytest.mark.parametrize(("when", "kept"), [("before", {}), ("after", {"ready": 1})])
def test_a_producer_is_told_when_its_enqueue_is_in_doubt(db, proxy, when, kept):
    proxy.drop_at(b"doubtful", when)
    with pytest.raises(EnqueueUncertain, match="may or may not"):
        Client(proxy.url).enqueue("doubtful")
    assert db.counts() == kept


@on_servers
def test_a_stalled_connection_meets_its_deadline_and_term_still_works(site, db, proxy):
    site.configure(database_timeout=2, shutdown_timeout=0.1)
    supervisor = site.supervise("--database", proxy.url).ready()
    producer = Client(proxy.url, database_timeout=2)
    producer.status()
    proxy.stall()
    with pytest.raises(EnqueueUncertain):
        producer.enqueue("nothing")
    supervisor.wait_for_log("trying again", 2)
    proxy.resume()
    db.wait_for(db.enqueue("nothing"), "finished")
    supervisor.stop()

    site.configure(database_timeout=3600, shutdown_timeout=0.1)
    supervisor = site.supervise("--database", proxy.url).ready()
    proxy.stall()
    assert supervisor.stop() == 0


@pytest.mark.only("postgres")
def test_a_job_that_comes_while_the_listener_connects_is_noticed(site, db, proxy):
    site.configure(listen_url=proxy.url, silence_polling=False, workers=[{"polling_interval": 3600}])
    proxy.stall()
    supervisor = site.supervise().wait_for_log("nothing to do")
    job_id = db.enqueue("nothing")
    proxy.resume()
    db.wait_for(job_id, "finished")

    proxy.drop_all()
    supervisor.wait_for_log("answers again")
    db.wait_for(db.enqueue("nothing"), "finished")


@pytest.fixture
def pgbouncer(db):
    with behind_pgbouncer(db, pool_size=2) as url:
        yield url


@pytest.mark.only("postgres")
@pytest.mark.parametrize("direct_listener", [False, True])
def test_everything_works_through_pgbouncer(site, db, pgbouncer, direct_listener):
    recurring = {"tick": {"task": "mark", "schedule": "every second"}}
    woken_only = {"listen_url": db.url, "workers": [{"polling_interval": 3600}]}
    site.configure(recurring=recurring, **(woken_only if direct_listener else {}))
    site.run("migrate", "--database", pgbouncer)
    supervisor = site.supervise("--database", pgbouncer).ready()
    client = Client(pgbouncer)
    jobs = [client.enqueue(task, args) for task, args in [("fail_until", [2]), ("limited_nap", [])] * 10]
    client.enqueue_all(client.job("nothing") for _ in range(4500))
    assert [job.wait(60) for job in jobs] == ["at last", None] * 10
    site.wait_for_events("mark")
    assert site.most_at_once() == 1
    assert "trying again" not in supervisor.log


@pytest.mark.only("postgres")
@pytest.mark.parametrize("pooled", [False, True])
def test_a_stricter_default_isolation_is_no_obstacle(site, db, pgbouncer, pooled):
    job_id = db.enqueue("limited_nap")
    db.query("ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'serializable'")
    try:
        site.drain("--database", pgbouncer if pooled else db.url)
    finally:
        db.query("ALTER ROLE CURRENT_USER RESET ALL")
    assert db.state(job_id) == "finished"


@pytest.mark.only("sqlite")
def test_a_writer_that_outstays_the_busy_timeout(site, db):
    site.configure(database_timeout=0.2)
    job_id = db.enqueue("hold")
    supervisor = site.supervise()
    site.wait_for_events("start")
    with db.link.atomic():
        site.release()
        with pytest.raises(EnqueueError, match="locked"):
            Client(db.url, database_timeout=0.1).enqueue("nothing")
        supervisor.wait_for_log("database is locked; trying again", 2)
    db.wait_for(job_id, "finished")
    assert runs(site) == {job_id: 1}


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("task", ["hold", "hold_in_step"])
def test_a_file_that_cannot_grow(site, db, task):
    site.extend_app("@client.task(max_attempts=1)\ndef hold_in_step():\n    current_job().step('hold', hold)")
    job_id = db.enqueue(task)
    supervisor = site.supervise()
    site.wait_for_events("start")
    (worker,) = supervisor.children("worker")
    unlimited = worker.rlimit(psutil.RLIMIT_FSIZE)
    worker.rlimit(psutil.RLIMIT_FSIZE, (50_000, unlimited[1]))
    site.release()
    supervisor.wait_for_log("disk")
    worker.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    db.wait_for(job_id, "finished")
    assert runs(site) == {job_id: 1}

    client = Client(db.url)
    with parts_of(client).connections.pool.connection() as connection:
        connection.run("PRAGMA max_page_count = 1")  # no more than it has
    with pytest.raises(EnqueueError, match="disk is full"):
        client.enqueue("nothing", ["x" * 1_000_000])
    assert db.query("PRAGMA integrity_check") == [("ok",)]
