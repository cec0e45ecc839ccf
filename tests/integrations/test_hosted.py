"""What hosted databases do: default privileges, timeouts on a role, and proxies."""

from contextlib import closing, nullcontext

import pytest

from pysqlq import Client, SchemaError
from pysqlq.client.client import parts_of
from tests.support.pgbouncer import behind_pgbouncer
from tests.support.slow_index import leave_a_slow_index_to_build
from tests.support.supabase import OPEN_TO, as_on_supabase


@pytest.mark.only("postgres")
def test_a_hosts_public_roles_get_nothing_but_keep_what_they_are_granted(blank_db):
    db = blank_db
    as_on_supabase(db)
    db.migrate()
    assert db.query(OPEN_TO) == []
    db.query("GRANT EXECUTE ON ROUTINE sqlq_enqueue TO authenticated")
    db.query("GRANT SELECT ON sqlq_pauses TO anon")
    db.query("DROP TABLE sqlq_deaths CASCADE")
    db.query("DROP FUNCTION sqlq_cancel")
    db.query("UPDATE sqlq_ledger SET version = 'stale' WHERE part LIKE '%enqueue'")
    assert db.migrate(tell=lambda _: None)
    assert sorted(db.query(OPEN_TO)) == [("sqlq_enqueue",), ("sqlq_pauses",)]


@pytest.mark.only("postgres", "mariadb")
def test_a_timeout_on_the_role_cuts_none_of_our_calls_short(blank_db):
    db = blank_db
    if db.dialect == "postgres":
        db.query("ALTER ROLE CURRENT_USER SET statement_timeout = '250ms'")
        pause = "SELECT pg_sleep(0.4)"
        routine = f"CREATE FUNCTION sqlq_slow(integer) RETURNS void LANGUAGE sql AS '{pause}'"
    else:
        db.server.admin(f"ALTER USER {db.name} WITH MAX_STATEMENT_TIME 0.25")
        routine = "CREATE PROCEDURE sqlq_slow(number INT) SELECT SLEEP(0.4)"
    db.query(routine)
    with behind_pgbouncer(db, 2) if db.dialect == "postgres" else nullcontext() as pooled:
        for url in filter(None, (pooled, db.url)):
            with closing(Client(url)) as client:
                client.migrate()
                with parts_of(client).connections.own_link() as link:
                    assert link.connection.call("slow", {"number": 1})[0][0] in ("", None, 0)


@pytest.mark.slow
@pytest.mark.only("postgres")
def test_an_index_that_outlasts_the_roles_timeout_behind_a_pooler_is_built_on_a_straight_url(blank_db):
    db = blank_db
    db.migrate()
    leave_a_slow_index_to_build(db)
    refusal = pytest.raises(SchemaError, match=r"statement_timeout.*straight to the server")
    with behind_pgbouncer(db, 2) as pooled, closing(Client(pooled)) as client, refusal:
        client.migrate()
    assert [db.migrate(tell=lambda _: None) for _ in range(2)] == [1, 0]


@pytest.mark.only("postgres")
def test_a_listen_url_behind_a_proxy_that_passes_notifications_is_used(db, site):
    """In session mode PgBouncer makes up its own backend ids, as Neon's proxy does."""
    with behind_pgbouncer(db, 5, mode="session") as url:
        site.configure(listen_url=url, workers=[{"polling_interval": 3600}])
        supervisor = site.supervise().ready()
        for _ in range(2):
            db.wait_for(db.enqueue("nothing"), "finished")
        assert supervisor.stop() == 0 and "listen_url" not in supervisor.log


@pytest.mark.slow
def test_a_listen_url_that_gives_nothing_is_named(db, site, blank_db):
    site.configure(listen_url=blank_db.url)
    site.supervise().wait_for_log("listen_url")
    db.wait_for(db.enqueue("nothing"), "finished")
