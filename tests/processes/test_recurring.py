import json
import time

import pytest

from tests.support.database import wait_until


def every_second(label=None, **more):
    return {"task": "mark", "args": [label or "tick"], "schedule": "every second", **more}


def ticks(site, label=None):
    return sorted(event["due"] for event in site.events("mark") if label in (None, event["label"]))


def listed(site, *flags):
    return {entry["name"]: entry for entry in json.loads(site.run("recurring", "list", "--json", *flags).stdout)}


@pytest.mark.slow
def test_three_schedulers_enqueue_each_tick_once(site):
    site.configure(preserve_finished_jobs=False, recurring={"tick": every_second()})
    supervisors = [site.supervise() for _ in range(3)]
    wait_until(lambda: all(supervisor.children("scheduler") for supervisor in supervisors))
    before = len(site.wait_for_events("mark", 3))
    site.wait_for_events("mark", before + 4)
    seen = ticks(site)
    assert len(set(seen)) == len(seen)
    assert [tick - seen[-4] for tick in seen[-4:]] == [0, 1, 2, 3]


@pytest.mark.parametrize("catch_up", [True, False])
@pytest.mark.slow
def test_after_downtime_only_the_latest_tick_runs(site, db, catch_up):
    site.configure(recurring={"yearly": {"task": "mark", "schedule": "every year", "catch_up": catch_up}})
    site.drain()
    five_years_ago = {
        "postgres": "now() - interval '5 years'",
        "mysql": "NOW() - INTERVAL 5 YEAR",
        "sqlite": "unixepoch('now', '-5 years')",
    }
    db.query(f"UPDATE sqlq_schedules SET cursor_at = {five_years_ago[db.dialect]}")
    site.supervise().wait_for_log('"yearly": skipped')
    assert [job.run_at.year for job in db.store.list_jobs(9)] == [time.gmtime().tm_year] * catch_up


@pytest.mark.slow
def test_a_rolling_deploy_edits_renames_and_removes(site):
    site.configure("old.toml", recurring={"edited": every_second("before"), "removed": every_second("removed")})
    site.configure(recurring={"edited": every_second("after"), "renamed": every_second("renamed")})
    old = site.supervise("-c", "old.toml")
    wait_until(lambda: ticks(site, "before"))
    site.supervise()
    wait_until(lambda: ticks(site, "renamed"))
    assert listed(site).keys() == {"edited", "removed", "renamed"}
    old.stop()
    stopped_at = time.time()
    wait_until(lambda: max(ticks(site, "after"), default=0) > stopped_at + 1)
    assert max(ticks(site, "before") + ticks(site, "removed")) <= stopped_at
    assert not set(ticks(site, "before")) & set(ticks(site, "after"))
    found = listed(site)
    assert found.keys() == {"edited", "renamed"}
    assert found["edited"]["last_run_at"] < found["edited"]["next_run_at"]


@pytest.mark.slow
def test_schedules_are_added_changed_and_removed_at_run_time(site, db, client):
    supervisor = site.supervise().ready()
    assert not supervisor.children("scheduler")
    broken = {"name": "broken", "schedule": "often", "task": "mark", "args": None, "options": None, "catch_up": None}
    db.link.call("add_schedule", broken)
    for label in ("first", "second"):
        client.add_schedule("live", "every second", "mark", [label], priority=2)
        wait_until(lambda label=label: ticks(site, label))
    assert supervisor.log.count('"broken" was not enqueued') == 1
    assert "often" in listed(site)["broken"]["problem"]
    assert client.remove_schedule("live")
    assert [entry.name for entry in client.schedules()] == ["broken"]


def test_a_command_runs_from_the_workers_configuration_in_its_own_queue(site, db):
    site.write("recurring.yml", "tidy:\n  command: app:chore\n  args: {label: from yaml}\n  schedule: every second\n")
    forged = db.enqueue("pysqlq.command", ["os:abort"])
    site.supervise("--recurring-schedule-file", "recurring.yml")
    assert site.wait_for_events("chore")[0]["label"] == "from yaml"
    assert set(db.query("SELECT queue, args FROM sqlq_jobs WHERE id > :id", id=forged)) == {("recurring", '["tidy"]')}
    assert "no recurring command" in db.wait_for(forged, "scheduled").error


def test_skip_recurring_runs_no_scheduler(local_site):
    local_site.configure(recurring={"tick": every_second()})
    supervisor = local_site.supervise("--skip-recurring").ready()
    assert len(supervisor.children()) == 2


@pytest.mark.parametrize("command", ["supervise", "check"])
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (every_second(schedule="every 7 hours"), "evenly"),
        (every_second(task="marc"), 'did you mean "mark"'),
        (every_second(kwargs={"colour": 1}), "don't fit"),
        ({"command": "print('hi')", "schedule": "@daily"}, "module:function"),
    ],
)
def test_a_bad_entry_stops_start_up_and_is_named(local_site, command, entry, message):
    local_site.configure(recurring={"nightly": entry})
    line = local_site.error(command)
    assert '"nightly"' in line and message in line


def test_recurring_next_needs_no_database(local_site):
    arguments = ["every weekday at 8am Europe/Paris", "--after", "2028-06-16T06:00:00Z", "--count", 2]
    printed = local_site.run("recurring", "next", *arguments, PYSQLQ_DATABASE_URL="").stdout
    assert printed == "2028-06-19T06:00:00Z\n2028-06-20T06:00:00Z\n"


def test_recurring_next_uses_the_zone_that_the_app_gives_its_client(local_site):
    local_site.extend_app("client = Client(time_zone='Asia/Tokyo')")
    printed = local_site.run("recurring", "next", "every day at 9am", "--after", "2028-06-16T06:00:00Z", "--count", 1)
    assert printed.stdout == "2028-06-17T00:00:00Z\n"
