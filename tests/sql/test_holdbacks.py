"""status names what keeps the database from removing dead rows."""

import json
import os
from contextlib import closing

import pytest
from click.testing import CliRunner

from pysqlq import Client
from pysqlq.cli import main
from pysqlq.web import create_app
from tests.support.database import wait_until
from tests.support.servers import OwnServer


def hold_snapshot(link):
    """Returns the connection's id."""
    is_postgres = link.dialect == "postgres"
    link.run_script("BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgres else "START TRANSACTION")
    asked = "pg_backend_pid()" if is_postgres else "CONNECTION_ID()"
    return str(link.run(f"SELECT {asked}, count(*), 'private words' FROM sqlq_job_rows")[0][0])


def named(db, seconds=0, transactions=0):
    return {(each.kind, each.name): each for each in db.store.list_holdbacks(seconds, transactions)}


def test_status_names_nothing_while_no_transaction_is_old(db, client):
    if db.dialect != "sqlite":
        connection_id = hold_snapshot(db.connect())
        assert connection_id not in [each.name for each in client.status().holdbacks]
    if db.dialect != "postgres":  # An ordinary user of MySQL may not see transactions, and gets no error for it.
        assert named(db) == {}


@pytest.mark.only("postgres", "mysql")
def test_status_names_an_old_transaction_and_never_its_query(db, monkeypatch):
    monkeypatch.setattr("pysqlq.client.managing.jobs.OLD_SECONDS", 0)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    url = db.url if db.dialect == "postgres" else db.server.url(db.name)
    holder = db.connect()
    connection_id = hold_snapshot(holder)

    def status(*flags):
        done = CliRunner().invoke(main, ["status", "--database", url, *flags], catch_exceptions=False)
        assert done.exit_code == 0 and "private words" not in done.output
        return done.output

    def listed():
        # InnoDB refreshes its list only when nobody has read it for a tenth of a second.
        if db.dialect == "mysql":
            db.query("DO SLEEP(0.11)")
        return {each["name"]: each for each in json.loads(status("--json"))["holdbacks"]}

    found = wait_until(lambda: listed().get(connection_id))
    assert (found["kind"], found["user"]) == ("transaction", db.name) and 0 <= found["seconds"] < 600
    assert f'the transaction of connection {connection_id} (user "{db.name}"' in status()
    with closing(Client(url)) as client:
        overview = create_app(client, authorize=lambda request: True).test_client().get("/")
    assert f"the transaction of connection {connection_id} " in overview.text
    holder.run_script("COMMIT")
    wait_until(lambda: connection_id not in listed())


@pytest.mark.only("postgres")
def test_an_ordinary_user_sees_other_users_prepared_transactions_slots_and_standbys(private_db):
    options = ("-c", "max_prepared_transactions=1", "-c", "hot_standby_feedback=on")
    db = private_db(*options)
    with closing(db.server.connect(db.name)) as other_user:
        reader = ("transaction", hold_snapshot(other_user))
        for _ in range(3):
            db.enqueue()
        assert reader not in named(db, transactions=1000)
        assert named(db, transactions=3)[reader].explanation.endswith(" transactions behind")

    db.server.admin("BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'left over'", database=db.name)
    assert named(db)["prepared transaction", "left over"].seconds >= 0
    assert not named(db, 600, 1000)
    db.server.admin("ROLLBACK PREPARED 'left over'", database=db.name)

    standby = OwnServer("postgres", *options, copy_of=db.server)
    try:
        wait_until(lambda: "standby" in dict(named(db).keys()))
        db.server.admin("SELECT pg_create_physical_replication_slot('kept')")
        standby.admin("ALTER SYSTEM SET primary_slot_name = 'kept'", "SELECT pg_reload_conf()")
        wait_until(lambda: ("replication slot", "kept") in named(db))
    finally:
        standby.remove()
