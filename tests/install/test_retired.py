"""Compares the last release's routines with today's, for what an upgrade beside its running driver needs."""

import functools
import re
from pathlib import Path

import pytest

from pysqlq.db import scripts
from pysqlq.db.install import sources

DIALECTS = ("postgres", "mysql", "sqlite")


@pytest.fixture(scope="module")
def released(last_release):
    @functools.cache
    def routines(dialect):
        paths = (Path(last_release["PYTHONPATH"]) / "sql" / dialect).rglob("*.sql")
        return {each.object.name: each for path in paths for each in sources.routines_in(scripts.definition(path))}

    return routines


def today(dialect):
    return {routine.object.name: routine for routine in sources.routines(dialect)}


def dropped_by(step):
    drops = re.findall(r"^DROP (FUNCTION|PROCEDURE|VIEW) IF EXISTS ([^;]+);", step.retired, re.MULTILINE)
    return {sources.Object(sort.lower(), name) for sort, names in drops for name in sources.names_in(names)}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_newest_migration_step_drops_each_routine_that_is_gone(released, dialect):
    gone = {each.object for each in released(dialect).values()} - {each.object for each in today(dialect).values()}
    lacking = sorted(gone - dropped_by(sources.migration_steps(dialect)[-1]))
    lines = "".join(f"DROP {sort.upper()} IF EXISTS {name};\n" for sort, name in lacking)
    assert not lines, f"`-- statement: retired` lacks:\n{lines}"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_migration_step_drops_a_routine_of_today(dialect):
    """The drops come after the routines are loaded, so a name that is used again must leave the list."""
    dropped = set().union(*map(dropped_by, sources.migration_steps(dialect)))
    assert dropped & {each.object for each in today(dialect).values()} == set()


def test_the_routines_behind_a_producers_call_stay_on_postgresql(released):
    """A call that is under way goes on with its old text. On MySQL one that finds a routine missing starts again."""
    old, reached = released("postgres"), set()
    names = {"sqlq_enqueue", "sqlq_enqueue_all", "sqlq_add_job", "sqlq_signal", "sqlq_complete"}
    while names:
        reached |= names
        names = {used for name in names for used in sources.names_in(old[name].script) if used in old} - reached
    assert "sqlq_insert_jobs" in reached
    assert sorted(reached - today("postgres").keys()) == []


def test_a_mysql_procedure_that_keeps_its_name_keeps_its_parameters(released):
    """Old and new procedures call each other there while they are replaced."""

    def parameters(routine):
        declared = re.search(r"PROCEDURE [\w ]+\((.*?)\)\s+SQL SECURITY", routine.script, re.DOTALL)
        return declared and re.sub(r"\bp_\w+|\s", "", sources.without_comments(declared[1]))

    old, new = released("mysql"), today("mysql")
    assert parameters(new["sqlq_begin"]) == "OUTBOOLEAN"
    assert [name for name in old.keys() & new.keys() if parameters(old[name]) != parameters(new[name])] == []


def test_a_mysql_procedure_that_stays_in_place_is_as_it_was_released(released):
    """To change one, Oracle's MySQL would drop its grants, and a printed script would leave it as it was."""
    kept = {name: routine.script for name, routine in released("mysql").items() if routine.stays_in_place}
    assert "sqlq_enqueue" in kept
    assert {name: today("mysql")[name].script for name in kept} == kept
