"""Decorators, pickling, aliases, durations, back-offs and handles."""

import asyncio
import functools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import pytest
import wrapt

from pysqlq import Backoff, Client, ConfigError, Debounce, EnqueueError, Limit, Order, PysqlqError, Rate, Snooze

importable = Client(delay_jobs=False)


@importable.task
def square(n):
    return n * n


def _cube(n):
    return n**3


cube = importable.task(_cube)


def by_name(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        return function(*args, session="session", **kwargs)

    return call


def in_front(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        return function("session", *args, **kwargs)

    return call


def unless_given(function):
    @functools.wraps(function)
    async def call(*args, **kwargs):
        kwargs.setdefault("session", "session")
        return function(*args, **kwargs)

    return call


def spelt_out(function):
    @functools.wraps(function)
    def call(shop, verbose=False):
        return function("session", shop)

    return call


def passing_on(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        return function(*args, **kwargs)

    return call


def in_a_thread(function):
    @functools.wraps(function)
    async def call(*args, **kwargs):
        return await asyncio.to_thread(function, "session", *args, **kwargs)

    return call


class AsAClass:
    def __init__(self, function):
        functools.update_wrapper(self, function)
        self.function = function

    def __call__(self, *args, **kwargs):
        return self.function("session", *args, **kwargs)


@wrapt.decorator
def by_proxy(function, _instance, args, kwargs):
    return function(*args, session="session", **kwargs)


def rebuild(session, shop):
    return [shop, session]


@pytest.mark.parametrize(
    "function",
    [
        in_a_thread(rebuild),
        AsAClass(rebuild),
        by_proxy(lambda shop, session: [shop, session]),
        functools.update_wrapper(functools.partial(rebuild, "session"), rebuild),
        by_name(lambda shop, session: [shop, session]),
        by_name(lambda shop, *, session: [shop, session]),
        in_front(lambda session, shop: [shop, session]),
        unless_given(lambda shop, session: [shop, session]),
        spelt_out(lambda session, shop: [shop, session]),
        passing_on(in_front(passing_on(lambda session, shop: [shop, session]))),
    ],
)
def test_a_decorator_may_supply_an_argument_and_keys_still_find_theirs(db, client, function):
    task = client.task(function, name="rebuild", unique_key="shop")
    client.publish()
    handle = task.delay(7)
    assert handle.id == task.delay(shop=7).id == db.enqueue("rebuild", [7]) != task.delay(8).id
    assert (client.work_off(), handle.wait(0)) == (2, [7, "session"])
    with pytest.raises(EnqueueError, match="don't fit"):
        task.delay(7, shpo=8)


def test_a_decorator_that_adds_nothing_leaves_the_check_strict():
    with pytest.raises(EnqueueError, match="missing a required argument: 'shop'"):
        Client(delay_jobs=False).task(passing_on(lambda shop: None), name="task").delay()


def test_a_task_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(square)) is square and pickle.loads(pickle.dumps(cube)) is cube
    assert pickle.loads(pickle.dumps(square.using(queue="far"))).job(1).options == {"queue": "far"}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert [pool.submit(each, 3).result() for each in (square, cube)] == [9, 27]
    with pytest.raises(pickle.PicklingError, match="has no name at the top of"):
        pickle.dumps(Client().task(lambda: None, name="local"))


async def later(*_): ...


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"retry_in": lambda attempt: 1}, r"retry_in is called with \(attempt, error\), but takes \(attempt\)"),
        ({"retry_in": Backoff}, "must be given a first wait"),
        ({"retry_in": later}, "plain function"),
        ({"queue": lambda shpo, extra: "q"}, r"queue is called with \(shop\)"),
        ({"limit": Limit(key=later)}, "plain function"),
        ({"aliases": ["taken"]}, "taken"),
        ({"aliases": ["old"], "order": Order("shop")}, "its Order needs group="),
        ({"wait": "3 dayz"}, 'text such as "5 minutes"'),
    ],
)
def test_a_mistake_shows_as_the_task_is_declared(options, cause):
    client = Client()
    client.task(lambda: None, name="taken")
    with pytest.raises(ConfigError, match=cause):
        client.task(lambda shop: None, name="task", **options)


def test_jobs_under_an_alias_run_here_and_follow_the_tasks_rules(db, client):
    task = client.task(lambda n: n, name="new", aliases=["old"], queue="mail", limit=Limit(1))
    client.publish()
    old, new = db.enqueue("old", [1]), task.delay(2)
    assert [(job.task, job.queue) for job in client.jobs()] == [("old", "mail"), ("new", "mail")]
    worker = db.worker()
    assert len(worker.claim()) == 1
    db.store.deregister(worker.id)
    assert (client.work_off(), client.wait(old, 0), new.wait(0)) == (2, 1, 2)


def test_an_order_holds_across_a_rename(db, client):
    ran, renamed = [], Client(db.url)
    client.task(lambda shop, n: None, name="old", order=Order("shop")).using(wait=999).delay(7, 1)
    new = renamed.task(lambda shop, n: ran.append(n), name="new", aliases=["old"], order=Order("shop", group="old"))
    new.delay(7, 2)
    assert (renamed.work_off(future=True), ran) == (2, [1, 2])
    renamed.close()


def test_a_backoff_grows_to_its_max_and_jitter_cuts_up_to_half():
    steady = Backoff("2 s", factor=3, max="1 minute", jitter=False)
    assert [steady(attempt) for attempt in (1, 2, 3, 4, 5, 10**6)] == [2, 6, 18, 54, 60, 60]
    waits = {Backoff(2)(3) for _ in range(100)}
    assert len(waits) > 50 and all(4 <= wait <= 8 for wait in waits)
    for arguments in ([0], [2, 0.5], [2, 2, 1], [2, 2, 60, "no"]):
        with pytest.raises(ConfigError, match="Backoff's"):
            Backoff(*arguments)


@pytest.mark.parametrize("minutes", ["3 minutes", "3m", 180, timedelta(minutes=3)], ids=repr)
def test_a_duration_reads_the_same_everywhere(db, client, minutes):
    def snooze():
        raise Snooze(minutes)

    @client.task
    @dataclass
    class Fleeting:
        expires_in = minutes

        def perform(self): ...

    def task(name, function=lambda: None, **options):
        return client.task(function, name=name, **options)

    plain = task("plain")
    handles = [
        plain.using(wait=minutes).delay(),
        task("declared", wait=minutes).delay(),
        task("computed", wait=lambda: minutes).delay(),
        task("debounced", debounce=Debounce(wait=minutes)).delay(),
        task("retried", lambda: 1 / 0, retry_in=minutes).delay(),
        task("judged", lambda: 1 / 0, retry_in=lambda attempt, error: minutes).delay(),
        task("backed_off", lambda: 1 / 0, retry_in=Backoff(minutes, jitter=False)).delay(),
        task("snoozed", snooze).delay(),
    ]
    client.work_off(raise_errors=False)
    jobs = [client.get(handle.id) for handle in handles]
    assert [round((job.run_at - job.created_at).total_seconds() / 60) for job in jobs] == [3] * len(jobs)
    options = plain.using(max_run_time=minutes, expires_in=minutes).job().options
    assert options == {"max_run_time": 180, "expires_in": 180}
    assert (Limit(duration=minutes).duration, Rate(1, per=minutes).per) == (180, 180)
    assert client.job(Fleeting()).options == {"expires_in": 180}


def test_text_that_is_no_duration_is_refused(client):
    with pytest.raises(EnqueueError, match=r"wait. must be a number of seconds, or text such as .*, not '3 moons'"):
        client.enqueue("task", wait="3 moons")
    with pytest.raises(PysqlqError, match="timeout must be a number of seconds"):
        client.enqueue("task").wait("soon")


def test_jobs_are_chosen_by_ids_lists_and_handles(db, client):
    handles = [client.enqueue("task") for _ in range(6)]
    ids = [handle.id for handle in handles]
    assert (client.cancel([]), client.cancel(ids[:2]), client.cancel(handles[2], iter(ids[2:4]))) == (0, 2, 2)
    assert client.discard(client.jobs(state="cancelled")) == 4
    for wrong in ("12", [None], [[1]], True, 1.0):
        with pytest.raises(PysqlqError, match="a job is given by its id"):
            client.cancel(ids[4], wrong)
    assert db.counts() == {"ready": 2}


def test_a_handle_says_whether_a_twin_absorbed_its_job(db, client):
    unique = client.task(lambda shop: None, name="unique", unique_key="shop")
    plain = client.task(lambda: None, name="plain")
    client.publish()
    first, twin, other = unique.delay(1), unique.delay(1), unique.delay(2)
    assert [each.absorbed for each in (first, twin, other, plain.delay())] == [False, True, False, False]
    assert first.id == twin.id > 0

    connection = db.application_connection()
    by_name = [client.enqueue("elsewhere", unique_key="key", connection=connection) for _ in range(2)]
    connection.commit()
    assert [each.absorbed for each in by_name] == [False, True]
    assert client.enqueue("elsewhere").absorbed is None  # Its declaration, which only the database has, may give a key.
