"""Upgrades the real 0.2.0 while it works. Run it by name and alone, as it times what the queue's users would feel."""

from tests.install.helpers import catalog
from tests.install.stored import store_everything, stored_columns, stored_values
from tests.install.under_load import Load, install_old


def test_the_last_release_is_upgraded_under_load(blank_db, last_release, next_release, user, site_on, fresh_catalog):
    db, site = blank_db, site_on(blank_db.url)
    install_old(site, last_release)
    as_worker, as_producer = (last_release | {"PYSQLQ_DATABASE_URL": user(role)} for role in ("worker", "producer"))
    store_everything(db, last_release)
    db.follow_up()
    columns = stored_columns(db)
    # A supervisor publishes its own rules, a worker that leaves hands its cursors on, and a scheduler plans ahead.
    del columns["sqlq_fairness"], columns["sqlq_declarations"], columns["sqlq_queues"]
    columns["sqlq_schedules"].remove("sqlq_schedules.next_at")
    before = stored_values(db, columns)

    load = Load(db, site, as_producer | {"SENDER_URL": user("sender")}, as_worker)
    # In 5 s migrate asks for a lock twice more. On SQLite an open transaction would stop the queue by itself.
    open_for = 0 if db.dialect == "sqlite" else 5
    print(*load.migrate(open_for=open_for))
    load.wait_for_more_jobs()
    site.run("migrate", **last_release)
    assert catalog(db) == fresh_catalog

    if open_for:  # A made-up release shows that the queue works while migrate waits to add a column to the jobs.
        next_release.add_column("sqlq_job_rows")
        seconds, said = load.migrate(open_for=open_for, **next_release.environment)
        assert seconds > open_for and "Waiting to change the tables, behind " in said

    waits = load.finish()
    print(waits)
    assert max(waits) < 2
    after = stored_values(db, columns)
    assert {table: lost for table, rows in before.items() if (lost := rows - after[table])} == {}

    upgraded = catalog(db)
    for release in (as_worker, {"PYSQLQ_DATABASE_URL": as_worker["PYSQLQ_DATABASE_URL"]}):
        job_id = db.enqueue("add", [1, 2], queue="live")
        site.drain("--skip-recurring", **release)
        assert db.job(job_id).result == 3
    assert catalog(db) == upgraded
