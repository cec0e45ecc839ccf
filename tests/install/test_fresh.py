"""Installing into an empty database, and the rules that the SQL files keep."""

import re

import pytest

from pysqlq import SchemaError
from pysqlq.db import scripts
from pysqlq.db.install.migrate import check_schema
from pysqlq.db.install.sources import without_comments
from tests.install.helpers import catalog, shell

DIALECTS = ("postgres", "mysql", "sqlite")


def code(dialect):
    return {name: without_comments(path.read_text()) for name, path in scripts.files(dialect).items()}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_has_every_operation_and_each_file_states_its_locks(dialect):
    store = "".join(path.read_text() for path in (scripts.ROOT / "pysqlq/store").glob("*.py"))
    called = set(re.findall(r'self\._(?:call|number|rows)\(\s*"(\w+)"', store))
    files = scripts.files(dialect)
    assert "work" in called
    assert called | {"add_job", "add_schedule"} <= {name for name, path in files.items() if "api" in path.parts}
    assert {"admit_jobs", "free_slots", "promote_waiters", "set_ending"} <= files.keys()
    assert len(files) == len(list((scripts.ROOT / "sql" / dialect).rglob("*.sql")))
    assert [name for name, path in files.items() if not re.match(r"(--.*\n)+-- Locks: ", path.read_text())] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_jobs_end_or_reopen_in_one_routine(dialect):
    ends = r"(SET|,)\s+(j\.)?finished_at = |DELETE (j FROM|FROM sqlq_(job|finished)_rows)|INTO sqlq_finished"
    parts = {"finish_tied", "reopen_jobs", "delete_jobs"}
    writers = {name for name, text in code(dialect).items() if re.search(rf"{ends}|sqlq_({'|'.join(parts)})\b", text)}
    # Nothing else does so, or calls one of the routine's parts. Clearing removes only jobs that ended long before,
    # mending only the ties of jobs that are already gone, and SQLite's debounce only the row that it has just added.
    assert writers - parts - {"mend_ties", "merge_debounced"} == {"set_ending", "clear_finished"}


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
