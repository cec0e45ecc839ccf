"""Installing into an empty database."""

import re

import pytest

from pysqlq import SchemaError
from pysqlq.db import scripts
from pysqlq.db.install.migrate import check_schema
from tests.install.helpers import catalog, shell


def test_the_printed_script_gives_a_working_queue(blank_db, fresh_catalog, site_on):
    site = site_on(blank_db.url)
    shell(blank_db, site.run("migrate", "--print").stdout)
    call = "INSERT INTO sqlq_enqueue VALUES" if blank_db.dialect == "sqlite" else "CALL sqlq_enqueue"
    shell(blank_db, f"{call}('add', '[1, 2]', NULL);")
    site.drain()
    assert blank_db.query("SELECT state, result FROM sqlq_jobs") == [("finished", "3")]
    assert blank_db.migrate() == 0
    assert catalog(blank_db) == fresh_catalog


@pytest.mark.only("postgres", "mysql")
def test_a_server_without_the_schema_says_what_to_run(blank_db):
    with pytest.raises(SchemaError, match="schema is missing in this database; run: pysqlq migrate"):
        check_schema(blank_db.link)


def test_an_unfit_server_is_refused(blank_db, monkeypatch):
    statements = scripts.statements(blank_db.dialect, "migrate")
    unfit = re.sub(r"< 140000|< 38", "< 9999999", statements["unfit"])
    monkeypatch.setitem(statements, "unfit", unfit.replace("'10.6.9', '8.0.29'", "'99.0.0', '99.0.0'"))
    with pytest.raises(SchemaError, match="or later is needed"):
        blank_db.migrate()
