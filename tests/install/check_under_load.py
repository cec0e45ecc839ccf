"""Upgrades the real 0.1.0 while it works. Run it by name and alone, as it times what the queue's users would feel."""

from tests.install.helpers import catalog
from tests.install.stored import store_everything, stored_values
from tests.install.under_load import install_old, upgrade_under_load


def test_the_first_release_is_upgraded_under_load(blank_db, first_release, user, site_on, another_db):
    db, site = blank_db, site_on(blank_db.url)
    install_old(site, first_release)
    as_worker, as_producer = (first_release | {"PYSQLQ_DATABASE_URL": user(role)} for role in ("worker", "producer"))
    store_everything(db)
    before = stored_values(db)

    # On SQLite an open transaction would stop the queue by itself.
    timings = upgrade_under_load(db, site, as_producer, as_worker, open_for=0 if db.dialect == "sqlite" else 10)
    print(timings)
    assert max(timings.longest_enqueue, timings.longest_pickup) < 2
    assert stored_values(db, like=before) == before
    (fresh := another_db()).migrate()
    assert catalog(db) == catalog(fresh)

    site.run("migrate", **first_release)
    for release in (as_worker, {"PYSQLQ_DATABASE_URL": as_worker["PYSQLQ_DATABASE_URL"]}):
        job_id = db.enqueue("add", [1, 2], queue="live")
        site.drain(**release)
        assert db.job(job_id).result == 3
    assert catalog(db) == catalog(fresh)
