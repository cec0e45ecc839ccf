"""Upgrades from this release to made-up later ones, beside this release's processes."""

import pytest

from pysqlq import Client, SchemaError
from pysqlq.db.install.migrate import check_schema
from tests.install.helpers import catalog, jobs_in_every_state, run_a_job_of_each_sort, shell, snapshot
from tests.support.releases import MadeUpRelease

pytestmark = pytest.mark.slow


@pytest.fixture
def site(installed, site_on):
    return site_on(installed.url)


def test_added_columns_leave_this_release_working(installed, site, next_release, another_db):
    db, fresh = installed, another_db()
    before = jobs_in_every_state(db)
    running = site.supervise("--queues", "live").ready()
    next_release.add_column()
    assert "older than this pysqlq; run: pysqlq migrate" in site.error("check", **next_release.environment)
    for url in (db.url, fresh.url):
        site.run("migrate", "--database", url, **next_release.environment)
    upgraded = catalog(db)
    assert upgraded == catalog(fresh)
    assert snapshot(db) == before

    db.wait_for(db.enqueue("nothing", queue="live"), "finished")
    assert running.stop() == 0 and "starting another" not in running.log
    assert "was already up to date" in site.run("migrate").stdout
    site.run("check")
    job_id = db.enqueue("add", [1, 2], queue="live")
    site.drain("--queues", "live")
    assert (db.job(job_id).result, catalog(db)) == (3, upgraded)

    for each in (db, fresh):
        run_a_job_of_each_sort(each)
        each.store.pause("paused")
        each.store.sample(1.5)
        each.store.publish({"queues": [{"name": "mail", "priority": 3}], "tasks": [{"name": "mail", "queue": "mail"}]})
        assert each.job(each.enqueue("mail")).priority == 3
        assert each.query("SELECT DISTINCT colour FROM sqlq_tasks") == [(7,)]
        assert len(each.store.list_samples(120)) > 1


def test_a_release_that_takes_something_away_keeps_this_one_out(installed, site, next_release):
    next_release.add_migration_step("DELETE FROM sqlq_pauses;\n")
    ledger = next_release.folder / "pysqlq/db/install/ledger.py"
    ledger.write_text(ledger.read_text().replace("_OLDEST_WORKING_VERSION = 2", "_OLDEST_WORKING_VERSION = 99"))
    site.run("migrate", **next_release.environment)
    for attempt in (lambda: check_schema(installed.link), Client(installed.url).migrate):
        with pytest.raises(SchemaError, match="upgrade pysqlq"):
            attempt()


@pytest.mark.only("postgres", "mysql")
def test_extra_columns_in_results_are_ignored(installed, site, next_release, user):
    db, worker_url = installed, user("worker")
    running = site.supervise("--database", worker_url).ready()
    client = Client(worker_url)
    first = client.enqueue("add", [1, 1])
    assert first.wait(60) == 2
    if db.dialect == "postgres":
        next_release.edit(
            "work_on",
            r"(is_long boolean)(\)\nLANG.* IS NOT NULL, j\.is_long)",
            r"\1, colour integer\2, 7",
        )
        next_release.edit("get_job", r"(errors text)(.*j\.errors)", r"\1, colour integer\2, 7")
        next_release.edit("describe_job", r"(progress text)(.*l\.job_id = j\.id\))", r"\1, colour integer\2, 7")
        next_release.edit("list_queues", r"(served boolean)(.*q\.last_name\))", r"\1, colour integer\2, 7")
    else:
        for name, last in (
            ("work_on", "max_run_time, is_timed"),
            ("get_job", r"SELECT \*"),
            ("describe_job", "AS progress"),
            ("list_queues", "AS served"),
        ):
            next_release.edit(name, last, r"\g<0>, 7 AS colour")
    site.run("migrate", **next_release.environment)
    assert len(db.link.call("get_job", {"job_id": first.id})[0]) == 19
    assert client.enqueue("add", [1, 2]).wait(60) == 3
    assert client.status().queues[0].counts["finished"] == 2
    assert "starting another" not in running.log


def test_a_new_optional_parameter_keeps_old_calls_and_grants(installed, site, next_release, user):
    db, client = installed, Client(user("worker"))
    if db.dialect == "postgres":
        next_release.edit("pause", r"queue text\)", "queue text, reason text DEFAULT NULL)")
        next_release.edit("enqueue_all", r"batches text, ", "batches text, quietly boolean DEFAULT false, ")
    elif db.dialect == "sqlite":
        next_release.edit("pause", r"\(queue\) AS SELECT NULL", "(queue, reason) AS SELECT NULL, NULL")
    else:  # MySQL has no optional parameters, so there only a name can change.
        next_release.edit(
            "pause", r"\(p_queue LONGTEXT(.*?)BEGIN", r"(p_name LONGTEXT\1BEGIN DECLARE p_queue TEXT DEFAULT p_name;"
        )
    producer = Client(user("producer"))
    site.run("migrate", **next_release.environment)
    site.run("check", **next_release.environment)
    client.pause("mail")
    producer.enqueue_all([producer.job("task", queue="mail")])
    assert [(queue.paused, queue.counts["ready"]) for queue in client.status().queues] == [(True, 1)]


@pytest.mark.only("mysql")
def test_an_edit_to_an_entry_point_is_applied(installed, site, next_release, user):
    producer = Client(user("producer"))
    next_release.edit("enqueue", "SELECT v_id AS id", "SELECT v_id AS id, 'edited' AS mark")
    next_release.edit("end", "p_keep BOOLEAN", "p_keep TINYINT UNSIGNED")
    said = site.run("migrate", **next_release.environment).stderr
    assert installed.query("CALL sqlq_enqueue('task', NULL, NULL)")[0][1] == "edited"
    assert any(row[:3] == ("sqlq_end", 2, "p_keep") and "unsigned" in row[3] for row in catalog(installed))
    if installed.kind == "mariadb":
        producer.enqueue("task")
    else:
        assert "drops the grants on sqlq_enqueue " in said
    producer.enqueue_all([producer.job("task")])


def test_retired_routines_are_dropped_and_the_applications_own_stay(installed, site, next_release, fresh_catalog):
    db = installed
    next_release.file("add_schedule").unlink()
    db.query("CREATE VIEW sqlq_of_our_own AS SELECT 1 AS one")
    site.run("migrate", **next_release.environment)
    db.query("DROP VIEW sqlq_of_our_own")
    kept = {row for row in fresh_catalog if "sqlq_add_schedule" not in str(row) and row[0] != "release"}
    assert catalog(db) == kept | {("release", "99.0")}


def test_releases_are_ordered_by_their_whole_version(installed, site, last_release, tmp_path):
    def migrate(version):
        release = MadeUpRelease(tmp_path / version, installed.dialect, version)
        release.edit("pause", "the queue name", f"in {version} the queue name")
        site.run("migrate", **release.environment)
        with pytest.raises(Exception, match="the queue name") as refusal:
            installed.store.pause("")
        return str(refusal.value).split()[1]

    assert [migrate(version) for version in ("9.0rc2", "9.0rc1")] == ["9.0rc2"] * 2
    site.run("check", **last_release)
    assert [migrate(version) for version in ("9.0", "9.0.dev1", "10.0a1")] == ["9.0", "9.0", "10.0a1"]


def test_an_index_is_added_by_the_printed_upgrade_too(installed, site, next_release, another_db):
    next_release.add_index()
    shell(installed, site.run("migrate", "--print", "--from", 3, **next_release.environment).stdout)
    site.run("migrate", "--database", (fresh := another_db()).url, **next_release.environment)
    assert catalog(installed) == catalog(fresh)
    stale_script = site.run("migrate", "--print", "--from", 2).stdout
    assert "not for the schema version" in shell(installed, stale_script, succeeds=False)
    assert catalog(installed) == catalog(fresh)
