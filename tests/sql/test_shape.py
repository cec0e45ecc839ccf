"""The three dialects are one program: they have the same files, under the same contracts."""

import re

import pytest

from pysqlq.db import scripts
from pysqlq.db.install.sources import without_comments
from tests.support.manual import PROJECT

DIALECTS = {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}
MOST_LINES = 135  # The aim is 120. Cutting MySQL's insert_group further would add a call to each enqueue.
_END_OF_CONTRACT = re.compile(rf"^-- (?:Locks|{'|'.join(DIALECTS.values())}): ", re.MULTILINE)
_DEFINITION = re.compile(r"^CREATE (?:.* )?(?:FUNCTION|PROCEDURE|VIEW) (?:IF NOT EXISTS )?(sqlq_\w+)", re.MULTILINE)


def routine_files(dialect):
    """Those at the top of a dialect's folder hold its tables and its settings instead."""
    return {name: path for name, path in scripts.files(dialect).items() if path.parent.name != dialect}


def concepts():
    """Each file's name, with its path in each dialect that has it."""
    found = {}
    for dialect in DIALECTS:
        for name, path in routine_files(dialect).items():
            found.setdefault(name, {})[dialect] = path
    return found


def contract(path):
    """The opening comment, from after the parameters up to what is said of one dialect."""
    opening = _END_OF_CONTRACT.split(path.read_text())[0]
    return " ".join(re.sub("^--", "", opening, flags=re.MULTILINE).split()).partition(": ")[2]


def listed_differences():
    rows = re.findall(r"^\| (`.+?) \| (.+?) \| .+ \|$", (PROJECT / "sql/README.md").read_text(), re.MULTILINE)
    return [(name, set(only_in.split(", "))) for names, only_in in rows for name in re.findall(r"`(\w+)`", names)]


def test_a_file_is_in_every_dialect_unless_the_list_says_why():
    partial = [(name, {DIALECTS[each] for each in paths}) for name, paths in concepts().items() if len(paths) < 3]
    assert sorted(partial) == sorted(listed_differences())


def test_a_file_has_one_folder_and_one_contract():
    for name, paths in concepts().items():
        folders = {path.parent.relative_to(scripts.ROOT / "sql" / dialect) for dialect, path in paths.items()}
        contracts = {contract(path) for path in paths.values()}
        assert (len(folders), len(contracts)) == (1, 1), name
        assert contracts != {""}, name


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_file_has_a_name_of_its_own_and_states_its_locks(dialect):
    files = scripts.files(dialect)
    assert len(files) == len(list((scripts.ROOT / "sql" / dialect).rglob("*.sql")))
    assert [name for name, path in files.items() if not re.match(r"(--.*\n)+-- Locks: ", path.read_text())] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_routine_is_long(dialect):
    for name, path in routine_files(dialect).items():
        routines = re.split(r"^(?=CREATE |-- statement: )", path.read_text(), flags=re.MULTILINE)
        assert max(each.count("\n") for each in routines) <= MOST_LINES, name


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialects_own_helper_has_a_file_only_if_several_others_call_it(dialect):
    code = {name: without_comments(path.read_text()) for name, path in routine_files(dialect).items()}
    for name, paths in concepts().items():
        if paths.keys() == {dialect} and "internal" in paths[dialect].parts:
            mention = re.compile(rf"\b({'|'.join(_DEFINITION.findall(code[name]))})\b")
            callers = [text for other, text in code.items() if other != name and mention.search(text)]
            # A procedure that MySQL never replaces keeps its file to itself.
            assert len(callers) > 1 or "PROCEDURE IF NOT EXISTS" in "".join([code[name], *callers]), name


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_driver_calls_only_operations_and_only_the_public_ones_are_documented(dialect):
    store = "".join(path.read_text() for path in (scripts.ROOT / "pysqlq/store").glob("*.py"))
    called = set(re.findall(r'self\._(?:call|number|rows)\(\s*"(\w+)"', store))
    public, private = (
        {path.stem for path in (scripts.ROOT / "sql" / dialect / folder).rglob("*.sql")} for folder in ("api", "driver")
    )
    assert "work" in called
    assert private <= called <= public | private
    assert {"add_job", "add_schedule"} <= public
    page = (PROJECT / "docs/sql.md").read_text()
    assert [name for name in public if not re.search(rf"(`|sqlq_){name}[`(]", page)] == []
    assert [name for name in private if re.search(rf"(^\|[^|]*`|sqlq_){name}\b|`{name}\(", page, re.MULTILINE)] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_jobs_end_or_reopen_in_one_routine(dialect):
    code = {name: without_comments(path.read_text()) for name, path in scripts.files(dialect).items()}
    ends = r"(SET|,)\s+(j\.)?finished_at = |DELETE (j FROM|FROM sqlq_(job|finished)_rows)|INTO sqlq_finished"
    parts = {"finish_tied", "reopen_jobs", "delete_jobs"}
    assert {"admit_jobs", "free_slots", "promote_waiters", "set_ending"} <= code.keys()
    writers = {name for name, text in code.items() if re.search(rf"{ends}|sqlq_({'|'.join(parts)})\b", text)}
    # Nothing else does so, or calls one of the routine's parts. Clearing removes only jobs that ended long before,
    # mending only the ties of jobs that are already gone, and SQLite's debounce only the row that it has just added.
    assert writers - parts - {"mend_ties", "merge_debounced"} == {"set_ending", "clear_finished", "clear_ended"}
