"""A bad job harms only itself, and the queue keeps moving."""

import json
import random
import signal
from collections import Counter
from contextlib import closing

import psutil
import pytest

from tests.support.database import wait_until
from tests.support.site import is_alive

TASKS = """
import contextvars, gc, weakref

@client.task
def crash_when_told(times=99):
    if Path("events").read_text().count('"crash"') < times:
        wait_for_latch("crash")
        crash()

@client.task(rate=Rate(1, per=0.2), priority=-1)
def rated_crash():
    crash()

@client.task
def mail(size=0):
    note_job("mail")
    return "x" * size or None

@client.task(max_attempts=1, max_run_time=1)
async def call(seconds):
    note_job("start")
    for _ in range(4):
        await asyncio.sleep(seconds / 4)

@client.task(max_attempts=1, max_run_time=1)
async def hog_the_loop(seconds, starts):
    while Path("events").read_text().count('"start"') < starts:
        await asyncio.sleep(0.01)
    time.sleep(seconds)

@client.task(max_attempts=1, max_run_time=1)
def hog_the_gil(seconds, starts):
    while Path("events").read_text().count('"start"') < starts:
        time.sleep(0.01)
    ctypes.PyDLL(None).sleep(seconds)

@client.task
def run_programs():
    programs = [subprocess.Popen(["sleep", "3600"], process_group=group) for group in (None, 0)]
    note_job("start", programs=[program.pid for program in programs])
    hold()

tenant = contextvars.ContextVar("tenant", default=None)

class Large:
    last = staticmethod(lambda: None)

def leave_things_behind():
    gc.disable()
    note("found", tenant=tenant.get(), is_freed=Large.last() is None)
    tenant.set("earlier")
    large = Large()
    Large.last = weakref.ref(large)
    try:
        1 / 0
    except ZeroDivisionError as error:
        kept = error
    raise ValueError from kept

@client.task(max_attempts=1)
def untidy():
    leave_things_behind()

requests = asyncio.Queue()

async def answer_requests():
    while True:
        answer = await requests.get()
        try:
            raise ValueError
        except ValueError as error:
            answer.set_exception(error)

@client.task(max_attempts=1)
async def ask(server=[]):
    server += server or [asyncio.create_task(answer_requests())]
    requests.put_nowait(answer := asyncio.get_running_loop().create_future())
    await answer

@client.task(max_attempts=1)
async def untidy_async():
    leave_things_behind()
"""


@pytest.fixture(autouse=True)
def _tasks(request):
    site = request.getfixturevalue("site" if "site" in request.fixturenames else "local_site")
    site.extend_app(TASKS)
    site.write("events", "")


def enqueue_many(db, count, task, args):
    return db.store.enqueue_all(json.dumps([{"task": task, "args": [json.dumps(args)] * count}]))


@pytest.mark.slow
def test_suspects_run_together_in_spares_while_the_worker_goes_on(site, db):
    db.enqueue_many(20, "hold_async")
    db.enqueue("crash_when_told", [2])
    supervisor = site.supervise("--threads", 1)
    site.wait_for_events("start", 20)
    site.release("crash")
    site.wait_for_events("crash", 2)
    wait_until(lambda: db.counts() == {"claimed": 20, "finished": 1} and "running suspects" in supervisor.log)
    db.wait_for(db.enqueue("nothing"), "finished")
    site.release()
    wait_until(lambda: db.counts() == {"finished": 22})
    assert db.query("SELECT max(attempts) FROM sqlq_jobs") == [(1,)]
    wait_until(lambda: len(supervisor.children("worker")) == 1)


@pytest.mark.slow
def test_a_crasher_with_a_rate_fails_beside_a_busy_queue(site, db):
    enqueue_many(db, 2000, "nap", [0.1])
    crasher = db.enqueue("rated_crash", priority=-1)
    site.supervise()
    assert db.wait_for(crasher, "failed").crashes <= 6
    assert "failed" not in {job.state for job in db.store.list_jobs(3000, task="nap")}


@pytest.mark.slow
def test_a_workers_crash_reruns_no_success(site, db):
    site.release("crash")
    enqueue_many(db, 2000, "mail", [0])
    enqueue_many(db, 500, "mail", [3])
    db.enqueue("crash_when_told", [1])
    enqueue_many(db, 100, "mail", [0])
    site.drain("--threads", 1)
    assert (len(site.events("crash")), set(Counter(event["id"] for event in site.events("mail")).values())) == (1, {1})
    assert db.query("SELECT count(*), count(result) FROM sqlq_jobs WHERE state = 'finished'") == [(2601, 500)]


SLOW_TO_REGISTER = """
import psutil
from pysqlq.store import Store

def register(store, process_id, details, register=Store.register):
    if details["kind"] == "supervisor":
        time.sleep(0.3)
        # The nursery belongs to the tests, and is no child that the supervisor has started.
        note("registering", children=sum(each.cmdline()[:1] != ["nursery"] for each in psutil.Process().children()))
    register(store, process_id, details)

Store.register = register
"""


@pytest.mark.slow
def test_no_worker_starts_before_its_supervisor_has_registered(site, db):
    """If it crashed, another supervisor on the host would take it for an orphan, and rerun its unrecorded successes."""
    site.extend_app(SLOW_TO_REGISTER)
    job_id = db.enqueue("nothing")
    site.drain()
    assert ([event["children"] for event in site.events("registering")], db.state(job_id)) == ([0], "finished")


@pytest.mark.slow
def test_a_worker_holds_at_most_a_thousand_jobs_that_a_lost_host_would_rerun(site, db):
    db.enqueue_many(10_000, "nothing")
    site.supervise()
    held = []
    wait_until(lambda: held.append((counts := db.counts()).get("claimed", 0)) or counts == {"finished": 10_000})
    assert 0 < max(held) <= 1000


@pytest.mark.slow
def test_large_results_do_not_pile_up_and_none_reruns_after_a_stop(site, db):
    db.enqueue_many(3000, "nothing")
    enqueue_many(db, 600, "mail", [1_000_000])
    supervisor = site.supervise("--threads", 10)
    site.wait_for_events("mail", 40)
    assert len(site.events("mail")) - (db.counts()["finished"] - 3000) < 40
    assert supervisor.stop() == 0
    assert len(site.events("mail")) == db.counts()["finished"] - 3000


@pytest.mark.parametrize("hog", ["hog_the_loop", "hog_the_gil"])
@pytest.mark.slow
def test_a_job_that_stalls_its_process_for_good_is_the_only_one_to_fail(site, db, hog):
    site.configure(shutdown_timeout=0.1)
    enqueue_many(db, 1 if hog == "hog_the_gil" else 10, "call", [0.3])
    culprit = db.enqueue(hog, [3600, 1])
    site.supervise()
    assert "JobTimeout" in db.wait_for(culprit, "failed").error
    wait_until(lambda: db.counts().keys() == {"finished", "failed"})
    assert db.query("SELECT count(*) FROM sqlq_jobs WHERE state = 'failed' OR attempts > 1") == [(1,)]


@pytest.mark.parametrize("hog", ["hog_the_loop", "hog_the_gil"])
@pytest.mark.slow
def test_jobs_get_back_the_time_that_a_stall_took(local_site, hog):
    client = local_site.client()
    jobs = [client.enqueue("call", [0.3]) for _ in range(5)]
    client.enqueue(hog, [2, 5], max_run_time=60)
    local_site.drain()
    assert ([client.get(job.id).state for job in jobs], len(local_site.events("start"))) == (["finished"] * 5, 5)


@pytest.mark.parametrize("victim", ["worker", "supervisor"])
def test_a_jobs_programs_die_with_its_worker(local_site, victim):
    local_site.client().enqueue("run_programs")
    supervisor = local_site.supervise()
    in_group, in_session = map(psutil.Process, local_site.wait_for_events("start")[0]["programs"])
    try:
        if victim == "worker":
            supervisor.children("worker")[0].kill()
            wait_until(lambda: sum("programs" in event for event in local_site.events()) == 2)
            assert not is_alive(in_session)
        else:
            supervisor.stop(signal.SIGKILL)
        wait_until(lambda: not is_alive(in_group))
    finally:
        supervisor.stop(signal.SIGQUIT)
        if is_alive(in_session):
            in_session.kill()


@pytest.mark.parametrize(("filler", "other"), [("hold_async", "hold"), ("hold", "hold_async")])
@pytest.mark.slow
def test_a_full_lane_does_not_stop_the_other(site, db, filler, other):
    site.configure(workers=[{"threads": 2, "async_jobs": 2}])
    db.enqueue_many(2000, filler)
    earlier = db.enqueue(other, ["soon"])
    site.supervise()
    site.wait_for_events("start", 3)
    later = db.enqueue(other, ["soon"])
    site.wait_for_events("start", 4)
    site.release("soon")
    assert [db.wait_for(job_id, "finished").attempts for job_id in (earlier, later)] == [1, 1]
    assert db.counts() == {"claimed": 2, "ready": 1998, "finished": 2}


@pytest.mark.slow
def test_an_async_job_does_not_wait_behind_a_backlog_that_keeps_the_threads_busy(site, db):
    enqueue_many(db, 10_000, "nap", [0.004])
    site.supervise("--threads", 1)
    site.wait_for_events("end", 5)
    db.wait_for(db.enqueue("call", [0]), "finished")
    assert db.counts()["ready"] > 5000


@pytest.mark.parametrize("task", ["untidy", "untidy_async"])
def test_a_job_leaves_neither_context_variables_nor_locals_to_the_next(local_site, task):
    local_site.configure(workers=[{"threads": 1, "async_jobs": 1}])
    client = local_site.client()
    client.enqueue_all(client.job(task) for _ in range(3))
    local_site.drain()
    assert [(event["tenant"], event["is_freed"]) for event in local_site.events("found")] == [(None, True)] * 3


DRAW_AROUND_A_POLL = """
@client.task
def draw():
    import random
    random.seed(1)
    note_job("start")
    wait_for_latch("go")
    return random.random()
"""


def test_a_polling_worker_leaves_a_jobs_seeded_numbers_alone(local_site):
    local_site.extend_app(DRAW_AROUND_A_POLL)
    local_site.configure(silence_polling=False, workers=[{"polling_interval": 0.02}])
    with closing(local_site.client()) as client:
        job = client.enqueue("draw")
        supervisor = local_site.supervise()
        local_site.wait_for_events("start")
        supervisor.wait_for_log("polled: nothing to do", supervisor.log.count("polled: nothing to do") + 2)
        local_site.release()
        assert job.wait(60) == random.Random(1).random()


def test_max_memory_does_not_count_the_supervisors_peak(local_site):
    local_site.extend_app("if 'supervise' in sys.argv: ballast = b'x' * (300 << 20)")
    client = local_site.client()
    client.enqueue_all(client.job("mark") for _ in range(5))
    assert "making way" not in local_site.drain("--max-memory", 200, "--threads", 1).log
    assert len(local_site.events("mark")) == 5


def test_a_failed_job_leaves_alive_the_coroutine_that_its_error_came_from(local_site):
    local_site.configure(workers=[{"async_jobs": 1}])
    client = local_site.client()
    ids = client.enqueue_all(client.job("ask", max_run_time=5) for _ in range(3))
    local_site.drain()
    assert [client.get(job_id).error.split()[0] for job_id in ids] == ["ValueError"] * 3


def test_one_long_job_does_not_keep_a_worn_worker_from_being_replaced(local_site):
    client = local_site.client()
    client.enqueue_all(client.job(task) for task in ("hold", "mark", "mark", "mark"))
    local_site.supervise("--max-jobs", 2)
    assert len({event["pid"] for event in local_site.wait_for_events("mark", 3)}) == 2
