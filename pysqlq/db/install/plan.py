"""Works out the changes that bring a database up to this release. After any of them, the queue still works."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pysqlq.db.install import ledger, sources
from pysqlq.db.install.sources import MigrationStep, Object, Part, Routine
from pysqlq.db.install.survey import Survey

# Workers and producers lock the tables in this order, so a migration that follows it can't deadlock with them.
_LOCK_ORDER = "processes schedules settings tasks queues unique_keys job_rows finished_rows slots samples".split()
_CREATE_INDEX = re.compile(r"^CREATE (UNIQUE )?INDEX (?:CONCURRENTLY )?(?:IF NOT EXISTS )?(\w+)([^;]*;)", re.MULTILINE)
_CREATE_PROCEDURE = re.compile(r"(?:DROP PROCEDURE .*\n)?CREATE PROCEDURE (?:IF NOT EXISTS )?(\w+)")


class Change(NamedTuple):
    purpose: str  # It completes "migrate is waiting to ...".
    script: str
    in_transaction: bool = True


class Plan(NamedTuple):
    changes: Sequence[Change] = ()
    notes: Sequence[str] = ()  # These tell the user what is being mended.


def next_plan(survey: Survey) -> Plan:
    """The changes of the first stage that has any. Each stage needs a fresh survey."""
    stages = (_create_tables, _alter_tables, _mend_tables, _load_routines, _complete_migration_steps, _drop_retired)
    return next((plan for stage in stages if (plan := stage(survey)).changes), Plan())


def in_short(flaws: Sequence[str]) -> str:
    return "; ".join(flaws[:3]) + (f"; and {len(flaws) - 3} more" if len(flaws) > 3 else "")


def in_lock_order(tables: Iterable[str]) -> list[str]:
    ranks = {f"sqlq_{name}": rank for rank, name in enumerate(_LOCK_ORDER)}
    return sorted(tables, key=lambda name: (ranks.get(name, len(ranks)), name))


def _joined(*scripts: str) -> str:
    return "\n".join(filter(None, scripts))


def _private(dialect: str, *scripts: str) -> str:
    """The tables and views that these create get none of the default privileges of a host's public roles."""
    if dialect != "postgres":
        return _joined(*scripts)
    return _joined(sources.statement(dialect, "note_existing"), *scripts, sources.statement(dialect, "close_new"))


def creating_tables(dialect: str) -> Change:
    version = sources.schema_version(dialect)
    record = ledger.record_altered(dialect, version, completed=version)
    return Change(
        "create the tables", _private(dialect, sources.ledger_table(dialect), sources.tables(dialect), record)
    )


def _create_tables(survey: Survey) -> Plan:
    dialect = survey.dialect
    if survey.ledger.altered_version:
        return Plan()
    if not survey.has_tables:
        return Plan([creating_tables(dialect)])
    # Nothing says which version these tables have, so the later stages add whatever they lack.
    record = ledger.record_altered(dialect, sources.schema_version(dialect), completed=1)
    return Plan([Change("start the ledger", _private(dialect, sources.ledger_table(dialect), record))])


def altering_tables(dialect: str, step: MigrationStep, completed: int, *, drop_indexes_first: bool) -> list[Change]:
    record = ledger.record_altered(dialect, step.version, completed=completed)
    return _changing_tables(dialect, step.tables, record, drop_indexes_first)


def _changing_tables(dialect: str, script: str, record: str, drop_indexes_first: bool) -> list[Change]:
    if dialect != "postgres":
        return [Change("change the tables", _joined(script, record))]
    builds = []
    for unique, name, rest in _CREATE_INDEX.findall(script):
        # A build that is cut short leaves an invalid index under the same name.
        drop = [f"DROP INDEX CONCURRENTLY IF EXISTS {name};"] if drop_indexes_first else []
        create = f"CREATE {unique}INDEX CONCURRENTLY IF NOT EXISTS {name}{rest}"
        builds += [Change(f"build the index {name}", each, in_transaction=False) for each in (*drop, create)]
    script = _CREATE_INDEX.sub("", script).strip()
    altered = {"processes", *re.findall(r"ALTER TABLE sqlq_(\w+)", script)}
    tables = ", ".join(f"sqlq_{name}" for name in _LOCK_ORDER if name in altered)
    locks = sources.statement(dialect, "lock_tables", tables=tables) if "ALTER TABLE" in script else ""
    rest = _joined(locks, script, record)
    return [Change("change the tables", _private(dialect, rest)), *builds] if rest else builds


def _alter_tables(survey: Survey) -> Plan:
    for step in sources.migration_steps(survey.dialect):
        if step.version > survey.ledger.altered_version:
            return Plan(
                altering_tables(survey.dialect, step, survey.ledger.completed_version, drop_indexes_first=False)
            )
    return Plan()


def _stand_ins(survey: Survey, *, of_completed_steps: bool) -> list[Part]:
    """On PostgreSQL, an index that replaces another has a name that schema.sql lacks until its step is completed."""
    known = {part.object for part in sources.parts(survey.dialect)}
    return [
        Part(index, found[0])
        for step in sources.migration_steps(survey.dialect)
        if survey.dialect == "postgres" and (step.version <= survey.ledger.completed_version) == of_completed_steps
        for found in _CREATE_INDEX.finditer(step.tables)
        if (index := Object("index", found[2])) not in known
    ]


def _mend_tables(survey: Survey) -> Plan:
    missing = survey.missing_parts()
    missing += [part for part in _stand_ins(survey, of_completed_steps=False) if not survey.can_use(part.object)]
    changes = [
        change
        for part in missing
        for change in _changing_tables(survey.dialect, part.statement, "", part.object in survey.objects)
    ]
    return Plan(changes, [f"{part.object} is missing" for part in missing])


def loading_routines(dialect: str, routines: Iterable[tuple[Routine, str]]) -> list[Change]:
    """Takes each routine with the script that loads it."""
    loads = []
    for routine, script in routines:
        if dialect == "postgres" and routine.object.sort != "view":
            script = sources.statement(dialect, "load_routines", names=f"'{routine.object.name}'", script=script)
        loads.append(Change(f"load {routine.object}", _joined(script, ledger.record_loaded(dialect, routine))))
    # The release is recorded first, so that an older one never puts its own routines back.
    loads.insert(0, Change("record the release", ledger.record_release(dialect)))
    if dialect == "mysql":  # Here each definition commits by itself.
        return loads
    before, after = (sources.statement(dialect, name) for name in ("before_routines", "after_routines"))
    return [Change("load the routines", _joined(before, _private(dialect, *(load.script for load in loads)), after))]


def _load_routines(survey: Survey) -> Plan:
    flaws = survey.routine_flaws()
    flawed = [routine for routine, _ in flaws]
    notes = [flaw for _, flaw in flaws]
    loads = []
    for routine in sources.routines(survey.dialect):
        # MySQL rewrites a view, so a damaged one can't be told from its text. A failed restore leaves stand-ins.
        is_doubtful_view = bool(flaws) and survey.dialect == "mysql" and routine.object.sort == "view"
        if survey.is_recorded(routine) and routine not in flawed and not is_doubtful_view:
            continue
        name = routine.object.name
        has_changed = routine in flawed or name in survey.ledger.checksums or survey.flaw_in(routine) is not None
        script = survey.for_this_server(routine.script)
        if survey.is_mariadb and (has_changed or not routine.stays_in_place):
            # This form keeps the procedure's grants, and callers never find it missing.
            script = _CREATE_PROCEDURE.sub(r"CREATE OR REPLACE PROCEDURE \1", script)
        elif routine.stays_in_place and has_changed:
            script = _joined(f"DROP PROCEDURE IF EXISTS {name};", script)
            if "SQL SECURITY DEFINER" in script and routine.object in survey.objects:
                notes.insert(0, f"MySQL drops the grants on {name} as it is replaced, so grant it to producers again")
        loads.append((routine, script))
    is_due = loads or not survey.ledger.is_from_this_release()
    return Plan(loading_routines(survey.dialect, loads) if is_due else [], notes)


def completing(dialect: str, step: MigrationStep) -> list[Change]:
    # On PostgreSQL the statement commits as it goes, so that it never holds many jobs.
    rows = [Change("bring the rows up to date", step.rows, in_transaction=False)] if step.rows else []
    # They leave the ledger first, since an older driver takes a listed routine that is missing for damage.
    forget = ledger.forget(dialect, set(sources.names_in(step.retired)) - sources.routine_names(dialect))
    record = ledger.record_completed(dialect, step.version)
    return [*rows, Change("drop what is retired", _joined(forget, step.retired, record))]


def _complete_migration_steps(survey: Survey) -> Plan:
    due = [step for step in sources.migration_steps(survey.dialect) if step.version > survey.ledger.completed_version]
    return Plan([change for step in due for change in completing(survey.dialect, step)])


def _drop_retired(survey: Survey) -> Plan:
    # Behind a pooler, one migration may build an index again after another has completed the step.
    changes = [
        Change(f"drop {part.object}", f"DROP INDEX CONCURRENTLY IF EXISTS {part.object.name};", in_transaction=False)
        for part in _stand_ins(survey, of_completed_steps=True)
        if part.object in survey.objects
    ]
    for name in survey.retired_names():
        drops = [
            f"DROP {each.sort.upper()} IF EXISTS {one.name_to_drop};"
            for each, installed in survey.objects.items()
            if each.name == name and each.sort in ("function", "procedure", "view", "trigger")
            for one in installed
        ]
        changes.append(Change(f"drop {name}", _joined(*drops, ledger.forget(survey.dialect, [name]))))
    return Plan(changes)
