"""Each dialect is tried as the source and as the target. tests/model/test_copies.py goes between all the pairs."""

import json
import signal
import sys
from contextlib import closing

import pytest

from pysqlq import Client, EnqueueError
from pysqlq.db.install import ledger
from pysqlq.db.install.migrate import check_schema
from pysqlq.db.moving import side, tables
from pysqlq.db.moving.copying import copy_queue
from pysqlq.db.moving.transfer import transfer
from pysqlq.errors import PysqlqError, Refused, SchemaError
from tests.install.storing import store_as_in_version_1, store_as_in_version_2
from tests.support import commands
from tests.support.database import Database, wait_until
from tests.support.pgbouncer import behind_pgbouncer

DIALECTS = ("postgres", "mysql", "sqlite")
UNFINISHED = "holds an unfinished copy"


class Stopped(Exception):
    pass


@pytest.fixture
def file(databases):
    """A second queue, in a SQLite file."""
    with databases.empty_queue("sqlite", in_own_file=True) as made:
        yield made


@pytest.fixture
def target(db):
    """Later tests use this database, so it must not stay marked."""
    yield db
    db.query("DELETE FROM sqlq_ledger WHERE part IN ('unfinished copy', 'upgraded at')")
    if not db.query("SELECT 1 FROM sqlq_settings"):
        db.query("INSERT INTO sqlq_settings (id) VALUES (1)")
    if not db.query("SELECT 1 FROM sqlq_fairness"):
        db.query("INSERT INTO sqlq_fairness (id) VALUES (1)")


def copy(source, target, meanwhile=lambda: None):
    """meanwhile runs once the first page has been written."""
    pages = []

    def progress(rows, _total):
        pages.append(rows)
        if len(pages) == 2:
            meanwhile()

    transfer(source.connect(), target.connect(), progress)
    return pages[1:]


def stop():
    raise Stopped


def kill_processes(db):
    db.query("UPDATE sqlq_processes SET alive_threshold = -1e10")


def listing(db):
    store = db.store
    ids = [job_id for (job_id,) in db.query("SELECT id FROM sqlq_jobs ORDER BY id")]
    return {
        "jobs": [store.get_job(job_id) for job_id in ids],
        "steps": [store.list_steps(job_id) for job_id in ids],
        "related": [store.list_related(job_id, 10) for job_id in ids],
        "inputs": [store.list_inputs(job_id) for job_id in ids],
        "waits": [(wait := store.get_wait(job_id)) and wait.wait_kind for job_id in ids],
        "batches": store.list_batches(10),
        "turns": store.list_turns(),
        "gates": store.list_gates(),
        "queues": [(queue.name, queue.paused) for queue in store.survey_queues(100, 100)[0]],
        "deaths": store.list_deaths(),
        "figures": sorted(row for row in store.list_task_stats(None) if row.task),
        "samples": store.list_samples(0),
        "schedules": store.list_schedules(),
        "damage": store.list_damage(),
    }


def rows_of(db):
    return {table: set(map(repr, db.query(f"SELECT * FROM sqlq_{table}"))) for table in tables.definitions(db.dialect)}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_table_and_column_is_copied_or_listed_as_not_copied(dialect):
    copied = {own: table for table in tables.COPIED for own in tables.own_tables(dialect, table)}
    assert tables.definitions(dialect).keys() - tables.NOT_COPIED.keys() == copied.keys()
    # SQLite keeps these in another form, and its copy.sql converts them.
    converted = {"job_rows": {"place", "place_offset", "run_micros"}} if dialect == "sqlite" else {}
    for own, table in copied.items():
        known = {*tables.common_columns(table), *tables.COLUMNS_NOT_COPIED.get(table, ()), *converted.get(table, ())}
        assert tables.definitions(dialect)[own].keys() - known <= {"id"}, own


@pytest.mark.parametrize("direction", ["from", "to"])
def test_a_copy_shows_all_that_its_source_would_once_the_dead_are_pruned(target, file, direction):
    source, target = (target, file) if direction == "from" else (file, target)
    for db in (source, target):
        db.set_clock()
    store_as_in_version_1(source)
    stored = store_as_in_version_2(source)
    source.query("INSERT INTO sqlq_ledger VALUES ('upgraded at', '1700000000')")
    target.store.pause("its own")
    target.worker(alive_threshold=-1e10)
    kill_processes(source)
    before = rows_of(source)

    transfer(source.link, target.link, lambda *_: None)
    assert rows_of(source) == before
    for process_id in (103, 104):
        source.store.deregister(process_id, crashed=True)
    for db in (source, target):
        while db.store.follow_up():
            pass
    copied = listing(target)
    for name, expected in listing(source).items():
        assert copied[name] == expected, name
    assert (target.state(stored["completed"]), target.job(stored["completed"]).result) == ("finished", "paid")
    assert target.store.use_form("form")[0] == 2
    assert ledger.read(target.link).upgraded_at == "1700000000"
    assert target.job(target.enqueue("stored")).queue == "stored"


def test_text_and_times_come_back_as_they_were(target, file):
    args = ['{"b":  1e22, "a": [123456789012345678901234567890, "\\u0000", "😀\'\\\\ %s :x {y}"]}', '[\t"\\\\N"\n]']
    keys = ["key", "KEY", "key ", "kéy\\", "\\N"]
    for text in args:
        file.store.enqueue("tâsk", text, None)
    ids = [file.enqueue("tâsk", unique_key=key, queue=key, priority=-(2**31), max_run_time=1 / 3) for key in keys]
    file.enqueue(run_at="2031-02-03T04:05:06.789012Z")
    file.enqueue(run_at="1969-12-31T23:59:59.5Z")
    file.enqueue(run_at="8999-12-31T23:59:59Z")
    debounced = file.enqueue("tâsk", debounce_key="é", wait=999)
    columns = "id, task, queue, args, priority, unique_key, max_run_time, round(run_at, 6), round(created_at, 6)"
    before = file.query(f"SELECT {columns} FROM sqlq_job_rows")

    copy(file, target)
    assert [row[0] for row in target.query("SELECT args FROM sqlq_jobs ORDER BY id LIMIT 2")] == args
    assert [target.enqueue("tâsk", unique_key=key) for key in keys] == ids
    file.empty()
    copy(target, file)
    assert file.query(f"SELECT {columns} FROM sqlq_job_rows") == before
    again = target.enqueue("tâsk", [2], debounce_key="é", wait=999)
    target.follow_up()
    assert (target.job(again).id, target.job(debounced).args) == (debounced, [2])


def test_new_ids_are_above_those_of_jobs_that_are_gone(target, file):
    highest = target.enqueue() + 1000
    target.store.discard([highest - 1000])
    file.query(f"INSERT INTO sqlite_sequence VALUES ('sqlq_job_rows', {highest - 1})")
    file.store.discard([file.enqueue()])
    copy(file, target)
    assert target.enqueue() == highest + 1
    target.store.discard([highest + 1])
    copy(target, file)
    assert file.enqueue() == highest + 2


def test_pages_are_bounded_by_rows_and_by_size(target, file, monkeypatch):
    monkeypatch.setattr(side, "PAGE_ROWS", 3)
    large = json.dumps(["\\'" * 690_000])
    file.enqueue_many(4)
    ids = [file.store.enqueue("task", large, None) for _ in range(2)]
    assert copy(file, target)[:4] == [3, 1, 1, 1]
    file.empty()
    assert copy(target, file)[:4] == [3, 1, 1, 1]
    assert file.query(f"SELECT args FROM sqlq_jobs WHERE id >= {ids[0]}") == [(large,)] * 2


@pytest.mark.only("postgres")
def test_text_that_the_target_cannot_store_is_named(target, file):
    job_id = file.enqueue()
    for value, flaw in (("'a' || char(0)", "a NUL character"), ("CAST(x'ff' AS TEXT)", "text that is not UTF-8")):
        file.query(f"UPDATE sqlq_job_rows SET error = {value}")
        with pytest.raises(PysqlqError, match=f"job {job_id} has {flaw}.* in sqlq_job_rows.error"):
            copy(file, target)


@pytest.mark.only("postgres", "mysql")
def test_what_a_server_has_left_to_notes_is_done_on_sqlite(db, file):
    worker = db.worker(transactional=["paying"])
    paid, unpaid, receiver = db.enqueue("paying"), db.enqueue("paying"), db.enqueue()
    worker.claim()
    worker.suspend(receiver, "receive", "go")
    for job_id, ending in ((paid, "commit"), (unpaid, "rollback")):
        connection = db.application_connection()
        db.store_on(connection).complete(worker.id, job_id, '"paid"')
        worker.record(job_id, completed=True)
        assert db.query(f"SELECT process_id FROM sqlq_jobs WHERE id = {job_id}") == [(-1,)]
        db.query("UPDATE sqlq_notes SET due_at = '2100-01-01' WHERE kind = 'commit'")
        getattr(connection, ending)()
    for payload in "12":
        db.store.signal(receiver, "go", payload)
    db.store.signal(receiver + 1000, "go", "3")
    debounced = [db.enqueue(args=[n], debounce_key="d", wait=999, max_wait=5) for n in (1, 2)]
    lone = db.enqueue(debounce_key="lone", wait=999, max_wait=5)
    extended = db.enqueue(unique_key="u", expires_in=999)
    db.enqueue(unique_key="u")
    expired, owner = db.enqueue(unique_key="v", expires_at="2001-01-01T00:00:00Z"), db.enqueue(unique_key="v")
    kill_processes(db)

    copy(db, file)
    assert (file.state(paid), file.job(paid).result) == ("finished", "paid")
    assert file.job(unpaid).error.startswith("Rolled back")
    assert (file.state(receiver), file.query("SELECT payload FROM sqlq_signals")) == ("ready", [("1",)])
    assert [(job.id, job.args) for job in map(file.job, debounced)] == [(debounced[0], [2])] * 2
    waits = f"SELECT round(due_at - created_at) FROM sqlq_job_rows WHERE id IN ({debounced[0]}, {lone})"
    assert file.query(waits) == [(5,), (5,)]
    assert file.query(f"SELECT expires_at FROM sqlq_job_rows WHERE id = {extended}") == [(None,)]
    assert file.enqueue(unique_key="v") == owner != expired
    assert file.store.list_damage() == {}


@pytest.mark.only("mysql")
def test_the_ties_of_a_job_that_was_discarded_under_an_old_snapshot_go(db, file):
    connection = db.application_connection()
    db.store_on(connection).list_jobs(1)
    parent = db.enqueue()
    dependent = db.enqueue(after=[parent])
    db.store.discard([parent])
    db.store_on(connection).discard([dependent])
    connection.commit()
    assert db.query("SELECT 1 FROM sqlq_notes WHERE kind = 'untie'")
    copy(db, file)
    file.follow_up()
    assert file.rows_left() == []


def test_a_cancelled_batch_whose_member_was_just_retried_reopens(target, file):
    batch = file.batch()
    member = file.enqueue(batch=batch)
    file.store.cancel([batch])
    file.follow_up()
    file.store.retry([member])
    assert file.state(batch) == "cancelled"
    copy(file, target)
    target.follow_up()
    assert target.progress(batch) == ("blocked", 1, 1, 0, 0, 0)


def test_live_processes_and_a_targets_own_jobs_are_refused(target, file):
    worker = target.worker(hostname="here", pid=7)
    for pair, role in (((target, file), "source"), ((file, target), "target")):
        with pytest.raises(PysqlqError, match=rf"the {role} has live processes: worker 1 \(pid 7 on here\)"):
            copy(*pair)
    job_id = target.enqueue()
    worker.drain()
    target.store.deregister(worker.id)
    with pytest.raises(PysqlqError, match="the target has jobs of its own"):
        copy(file, target)
    assert (target.state(job_id), target.state(target.enqueue())) == ("finished", "ready")
    assert file.state(file.enqueue()) == "ready"


def test_any_change_to_the_source_fails_the_copy(db, file):
    job_id = db.enqueue(wait=999)
    db.query("CREATE TABLE orders (id integer)")
    for change in (
        db.enqueue,
        lambda: db.store.run_now([job_id]),
        lambda: db.store.signal(job_id, "go", "1"),
        lambda: db.store.pause("default"),
        lambda: db.store.resume("default"),
        lambda: db.store.cancel([job_id]),
        lambda: db.store.discard([db.enqueue()]),
        lambda: db.store.publish({"settings": {"max_attempts": 3}}),
        lambda: db.worker(alive_threshold=-1e10),
    ):
        with pytest.raises(PysqlqError, match="the source has changed"):
            copy(db, file, change)
        with pytest.raises(Refused, match=UNFINISHED):
            file.enqueue()
    copy(db, file, lambda: db.query("INSERT INTO orders VALUES (1)"))
    assert file.counts() == {"cancelled": 1, "ready": 1}


def test_nothing_runs_or_enqueues_in_an_unfinished_copy_and_the_next_replaces_it(target, file, site_on):
    gone, kept = file.enqueue(unique_key="u"), file.enqueue()
    with pytest.raises(Stopped):
        copy(file, target, stop)
    assert target.counts() == {"ready": 2}
    for refused in (
        lambda: target.enqueue(args=[1]),
        lambda: target.enqueue(queue="q", priority=1, unique_key="u"),
        lambda: target.enqueue_many(2),
        lambda: target.batch(),
        lambda: target.store.signal(kept, "go", "1"),
        lambda: target.store.publish({"settings": {}}),
        target.worker,
    ):
        with pytest.raises(Refused, match=UNFINISHED):
            refused()
    for refused in (target.migrate, lambda: check_schema(target.store.link)):
        with pytest.raises(SchemaError, match=UNFINISHED):
            refused()
    with closing(Client(target.url)) as client, pytest.raises(EnqueueError, match=UNFINISHED):
        client.enqueue("task")
    assert UNFINISHED in site_on(target.url).error("status")
    with pytest.raises(PysqlqError, match=f"the source, .* {UNFINISHED}"):
        copy_queue(target.url, file.url, print, print)

    file.store.discard([gone])
    assert copy_queue(file.url, target.url, lambda *_: None, print) == 1
    assert target.worker().drain() == [kept]


def test_a_failure_in_the_midst_of_a_table_is_the_one_that_is_raised(db, file, monkeypatch):
    monkeypatch.setattr(side, "PAGE_ROWS", 2)
    db.enqueue_many(9)
    with pytest.raises(Stopped):
        copy(db, file, stop)
    assert file.counts() == {"ready": 2}


def test_of_two_copies_at_once_the_later_wins(target, file):
    job_id = file.enqueue()
    with pytest.raises(PysqlqError, match="another copy has taken the target over"):
        copy(file, target, lambda: copy(file, target))
    assert target.worker().drain() == [job_id]


def test_the_command_installs_the_queue_and_prints_no_password(db, site, blank_db):
    site.run("enqueue", "mark")
    done = site.run("copy", "--to", blank_db.url)
    assert done.stdout.startswith("Copied 1 job from the ") and "Copying" in done.stderr
    assert "://" not in done.stdout + done.stderr
    assert blank_db.counts() == {"ready": 1}
    assert "the target has jobs of its own" in site.error("copy", PYSQLQ_COPY_TO=blank_db.url)
    assert "the same queue" in site.error("copy", "--to", db.url.replace("://", "+driver://"))


def test_bad_urls_are_named_and_make_no_file(local_site):
    site = local_site
    assert "does not exist" in site.error("copy", "--to", "sqlite:///new.db")
    (site.folder / "jobs.db").touch()
    assert "schema is missing" in site.error("copy", "--to", "sqlite:///new.db")
    assert "--to: the database URL must start with" in site.error("copy", "--to", "")
    line = site.error("copy", "--to", "mysql://user:hunter/2@host/name")
    assert "--to: the database URL is malformed" in line and "hunter" not in line
    assert not (site.folder / "new.db").exists()


def test_a_source_from_another_release_is_refused(file, tmp_path):
    for change, advice in (
        ("version = '2' WHERE part = 'schema completed'", "run: pysqlq migrate"),
        ("version = '99.0' WHERE part = 'release'", "copy with pysqlq 99.0"),
    ):
        file.query(f"UPDATE sqlq_ledger SET {change}")
        with pytest.raises(PysqlqError, match=f"the source, .*{advice}"):
            copy_queue(file.url, f"sqlite:///{tmp_path}/new.db", print, print)


@pytest.mark.slow
def test_a_real_job_goes_on_in_the_copy_without_repeating_its_step(blank_db, local_site):
    site = local_site
    site.extend_app(CHECKOUT)
    job_id = int(site.run("enqueue", "checkout").stdout)
    supervisor = site.supervise().ready()
    site.wait_for_events("charged")
    assert "the source has live processes: supervisor" in site.error("copy", "--to", blank_db.url)
    assert supervisor.stop() == 0
    site.run("jobs", "signal", job_id, "go")
    site.run("copy", "--to", blank_db.url)
    site.drain(PYSQLQ_DATABASE_URL=blank_db.url)
    assert (blank_db.job(job_id).result, len(site.events("charged"))) == ("receipt", 1)


@pytest.mark.slow
@pytest.mark.only("postgres", "mysql")
def test_a_workers_grants_are_enough_on_the_source(installed, user, file):
    installed.enqueue()
    assert copy_queue(user("worker"), file.url, lambda *_: None, print) == 1


@pytest.mark.slow
@pytest.mark.only("postgres")
def test_either_side_may_be_behind_pgbouncer(blank_db, file):
    ids = file.enqueue_many(3, order_key="o")
    with behind_pgbouncer(blank_db, pool_size=3) as url:
        copy_queue(file.url, url, lambda *_: None, print)
        file.empty()
        copy_queue(url, file.url, lambda *_: None, print)
    assert file.worker().drain() == blank_db.worker().drain() == ids


CHECKOUT = """
@client.task
def checkout():
    receipt = current_job().step("charge", lambda: note("charged") or "receipt")
    current_job().receive("go")
    return receipt
"""
KILLED_AT_A_STATEMENT = """
import os, signal, sys
from pysqlq.cli import main
from pysqlq.db.moving.side import Side

statement, left = Side.statement, int(sys.argv.pop(1))

def counted(self, name, **texts):
    global left
    if name in ("read_mark", "empty", "write", "set_last_id", "finish") and not (left := left - 1):
        os.kill(os.getpid(), signal.SIGKILL)
    return statement(self, name, **texts)

Side.statement = counted
main()
"""


@pytest.mark.slow
def test_a_copy_can_be_run_again_wherever_it_is_killed(blank_db, file, site_on):
    site = site_on(file.url)
    ids = file.enqueue_many(3, order_key="o")
    file.store.pause("other")
    site.write("killed.py", KILLED_AT_A_STATEMENT)
    first = site.launch([*commands.PYSQLQ, "copy", "--to", blank_db.url])
    if blank_db.dialect == "mysql":  # Only here can an install be cut in half.
        wait_until(lambda: blank_db.query("SHOW TABLES"))
    first.stop(signal.SIGKILL)
    for statements in range(1, 200):
        status = site.launch([sys.executable, "killed.py", str(statements), "copy", "--to", blank_db.url]).wait()
        if status != -signal.SIGKILL:
            break
        with closing(Database(blank_db.kind, blank_db.url)) as killed:
            assert statements == 1 or ledger.read(killed.link).has_unfinished_copy
    assert (status, statements > 10) == (0, True)
    site.run("check", "--database", blank_db.url)
    assert blank_db.worker().drain() == ids
