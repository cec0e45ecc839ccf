"""Ticking many schedules at once, and what one schedule costs among many."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from pysqlq.client import parts_of
from pysqlq.errors import Refused
from pysqlq.runtime.scheduler import Ticker
from pysqlq.store import Store
from pysqlq.values.records import ScheduleDefinition, Tick
from tests.sql.test_cost import effort
from tests.support.database import START

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def clock(db):
    db.set_clock(START + 0.5)
    db.declare()


def schedule(name, text="every minute", options=None, catch_up=None):
    return ScheduleDefinition(name, text, "task", json.dumps([name]), options and json.dumps(options), catch_up)


def put(db, definitions, stored):
    with db.link.atomic():
        for definition in definitions:
            db.store.put_schedule(definition, stored=stored)


def start(db, definitions, stored, time_zone="UTC"):
    """A scheduler that has done all that is due."""
    put(db, definitions, stored)
    configured = [] if stored else definitions
    process = db.worker(kind="scheduler", schedules=[each.name for each in configured])
    ticker = Ticker(process.id, configured, time_zone)
    ticker.review_stored(db.store)
    catch_up(db, ticker)
    return ticker


def catch_up(db, ticker):
    while ticker.round(db.store) == 0:
        pass


def enqueued(db):
    """Each job's schedule and tick."""
    names = dict(db.query("SELECT id, args FROM sqlq_jobs"))
    return [(json.loads(names[job.id])[0], job.run_at.timestamp() - START) for job in db.store.list_jobs(5000)]


@pytest.mark.parametrize("stored", [False, True])
def test_each_tick_of_a_call_gets_its_own_job(db, stored):
    names = ["a", "A", "a ", 'é "\\😀', "null", "z"]
    options = [None, {"queue": "q"}, {"queue": "Q"}, None, {"queue": "q"}, {"unique_key": "k"}]
    definitions = [schedule(name, options=each) for name, each in zip(names, options, strict=True)]
    put(db, [*definitions, schedule("early")], stored)
    process = db.worker(kind="scheduler", schedules=names)
    db.advance(61)
    ticks = [Tick(each, stored, START + 60, START + 120) for each in definitions]
    ticks += [Tick(schedule(name), stored, START + 120, START + 180) for name in ("early", "unknown")]
    assert db.store.tick_all(process.id + 1, ticks) == {}
    ids = db.store.tick_all(process.id, ticks)
    jobs = [db.job(ids[name]) for name in names]
    assert [(job.args, job.queue) for job in jobs] == [
        ([name], (each or {}).get("queue", "default")) for name, each in zip(names, options, strict=True)
    ]
    rows = db.store.list_schedules()
    assert {row.definition.name: row.last_job_id for row in rows} == ids | {"early": None}
    assert [row.definition.name for row in rows if not row.active] == ["early"] * (not stored)
    assert db.store.find_schedules(names).keys() == set(names)
    assert db.store.tick_all(process.id, ticks) == {}
    with pytest.raises(Refused, match="at most once"):
        db.store.tick_all(process.id, ticks[:1] * 2)


def test_two_schedulers_that_offer_the_same_ticks_enqueue_each_once(db):
    db.set_clock(1_000_000_000)  # On MySQL the other connections keep the real time, which must be later.
    definitions = [schedule(f"s{n}") for n in range(50)]
    put(db, definitions, True)
    db.advance(100)
    schedulers = [db.worker(own_connection=True, kind="scheduler") for _ in range(2)]

    def offer(scheduler):
        calls = ([Tick(each, True, 1_000_000_000 + n, 0) for each in definitions] for n in range(1, 6))
        return sum(len(scheduler.store.tick_all(scheduler.id, ticks)) for ticks in calls)

    with ThreadPoolExecutor() as threads:
        assert sum(threads.map(offer, schedulers)) == len(enqueued(db)) == len(set(enqueued(db))) == 250


@pytest.mark.parametrize("stored", [False, True])
def test_a_scheduler_that_is_busy_with_many_loses_no_tick(db, monkeypatch, stored):
    monkeypatch.setattr("pysqlq.runtime.scheduler._PAGE_SIZE", 5)
    monkeypatch.setattr("pysqlq.runtime.scheduler._SHORT_ABSENCE", 600)
    names = [f"s{n}" for n in range(20)]
    db.set_clock(START + 58.5)
    ticker = start(db, [*map(schedule, names), schedule("often", "every second", catch_up=0)], stored)
    for _ in range(4):  # Each page takes ten seconds.
        db.advance(10)
        ticker.round(db.store)
    catch_up(db, ticker)
    expected = [(name, 60) for name in names] + [("often", second) for second in range(59, 99)]
    assert Counter(enqueued(db)) == Counter(expected)


def test_a_scheduler_that_was_away_enqueues_only_the_latest_tick(db, monkeypatch):
    ticker = start(db, [schedule("often", "every second")], True)
    monkeypatch.setattr("pysqlq.runtime.scheduler._SHORT_ABSENCE", 0)
    db.advance(20)
    catch_up(db, ticker)
    assert enqueued(db) == [("often", 20)]


def test_a_pruned_scheduler_rests_and_leaves_the_tick_to_another(db):
    ticker = start(db, [schedule("a")], True)
    db.store.deregister(db.store.list_processes()[0].id)
    db.advance(60)
    assert any(ticker.round(db.store) != 0 for _ in range(5))
    assert (enqueued(db), db.store.peek_schedules().next_at) == ([], START + 60)


def test_a_schedule_that_fails_holds_up_no_other_and_is_tried_again(db, caplog):
    ticker = start(db, [*map(schedule, "abcde"), schedule("unreadable", "often")], True)
    db.query("UPDATE sqlq_schedules SET args = 'oops' WHERE name = 'c'")
    for seconds in (60, 5):
        db.advance(seconds)
        catch_up(db, ticker)
    assert sorted(enqueued(db)) == [(name, 60) for name in "abde"]
    assert [caplog.text.count(f'"{name}" was not enqueued') for name in ("c", "unreadable")] == [1, 1]
    db.query("""UPDATE sqlq_schedules SET args = '["c"]' WHERE name = 'c'""")
    db.advance(5)
    catch_up(db, ticker)
    assert enqueued(db)[-1] == ("c", 60)


def test_a_changed_text_or_time_zone_is_not_held_to_the_old_next_tick(db):
    ticker = start(db, [schedule("edited", "every year"), schedule("moved", "every day at 9:01")], True)
    put(db, [schedule("edited", "every day at 8:02 UTC")], True)
    stale = Tick(schedule("edited", "every year"), True, None, START + 9999)
    db.store.tick_all(db.worker(kind="scheduler").id, [stale])
    assert db.store.find_schedules([], 9).keys() == {"edited"}
    ticker = start(db, [], True, "Europe/Paris")
    db.advance(120)
    catch_up(db, ticker)
    assert sorted(enqueued(db)) == [("edited", 120), ("moved", 60)]


def test_large_arguments_tick_whole(db):
    definitions = [schedule(name)._replace(args=json.dumps([name, '"' * 200_000])) for name in "abc"]
    ticker = start(db, definitions, False)
    db.advance(60)
    catch_up(db, ticker)
    assert [json.dumps(db.job(job.id).args) for job in db.store.list_jobs(9)] == [each.args for each in definitions]


def test_the_cost_of_one_schedule_does_not_follow_the_number_of_others(db, client, monkeypatch):
    db.reconnect()
    connections = parts_of(client).connections
    monkeypatch.setattr(type(connections), "store", lambda _: nullcontext(Store(db.link)))

    def efforts(size):
        db.empty()
        db.declare()
        put(db, [schedule(f"stored {n}", "every year") for n in range(size)], True)
        put(db, [schedule("stored", "every second")], True)
        configured = [schedule(f"configured {n}", "every year") for n in range(size)]
        ticker = start(db, [*configured, schedule("configured", "every second")], False)
        actions = {
            "configure": lambda: db.store.put_schedule(configured[0], stored=False),
            "store": lambda: db.store.put_schedule(schedule("stored", "every second"), stored=True),
            "run": lambda: client.run_schedule("stored"),
            "tick": lambda: catch_up(db, ticker),
            "idle": lambda: ticker.round(db.store),
            "remove": lambda: db.store.remove_schedule("stored"),
        }
        db.advance(1)
        if db.dialect == "postgres":  # Filling the table has left dead rows.
            db.query("VACUUM (INDEX_CLEANUP ON) sqlq_schedules")
        found = {name: effort(db, action) for name, action in actions.items()}
        assert len(enqueued(db)) == 3
        return found | {"list, for each": effort(db, db.store.list_schedules) / size}

    few, many = efforts(40), efforts(400)
    assert {name: (few[name], cost) for name, cost in many.items() if cost > 1.5 * float(few[name]) + 20} == {}
