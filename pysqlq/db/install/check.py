"""Says whether this release can work with what a database has."""

from pysqlq.db.install import sources
from pysqlq.db.install.ledger import Ledger
from pysqlq.db.install.plan import in_short
from pysqlq.db.install.survey import Survey
from pysqlq.db.link import Link
from pysqlq.errors import ConfigError, PysqlqError, SchemaError

_REMEDIES = {
    "binlog_format": "it needs READ COMMITTED, so set that to ROW or MIXED",
    "max_error_count": "its routines must see their own warnings, so set that back to its default",
    "plpgsql.extra_errors": "set that to none for the queue's database",
}


def refuse_unfit_settings(link: Link) -> None:
    """These are the settings that the queue's own sessions can't undo, or that would also break a producer's."""
    statement = sources.statement(link.dialect, "unfit_settings")
    if found := link.run(statement) if statement else []:
        causes = (f"{name}={value} ({_REMEDIES[name]})" for name, value in found)
        raise ConfigError(f"the queue can't work while the server has {' and '.join(causes)}")


def refuse_unfit_server(link: Link) -> None:
    for (problem,) in link.run(sources.statement(link.dialect, "unfit")):
        if problem:
            raise SchemaError(problem)


def refuse_unfinished_copy(ledger: Ledger) -> None:
    if ledger.has_unfinished_copy:
        raise SchemaError("this database holds an unfinished copy of a queue; let pysqlq copy finish, or run it again")


def refuse_live_processes(link: Link, place: str) -> None:
    if found := link.run(sources.statement(link.dialect, "live_processes")):
        names = [f"{kind} {number}" + f" (pid {pid} on {host})" * bool(host) for number, kind, host, pid in found]
        raise PysqlqError(
            f"the queue in {place} has live processes: {in_short(names)}. Stop them first. For one that was killed, "
            "run pysqlq processes release ID on that database"
        )


def check_later_release(survey: Survey) -> None:
    """In a rolling deploy the older release works with what the later one installed, but can't judge all of it."""
    needed, known = survey.ledger.oldest_working_version, sources.schema_version(survey.dialect)
    if needed > known:
        raise SchemaError(
            f"the queue in this database needs version {needed} of the schema or later, and this pysqlq has "
            f"version {known}; upgrade pysqlq"
        )
    # The later release may have dropped an index on purpose.
    missing = [str(part.object) for part in survey.missing_parts() if part.object.sort != "index"]
    if missing := [*missing, *survey.missing_routines()]:
        raise SchemaError(
            f"the queue in this database is damaged: {in_short([f'{each} is missing' for each in missing])}; "
            f"run pysqlq migrate with release {survey.ledger.release}, which installed it"
        )


def check_installed(survey: Survey) -> None:
    refuse_unfinished_copy(survey.ledger)
    if survey.is_from_later_release:
        check_later_release(survey)
        return
    if not survey.has_tables:
        raise SchemaError("the queue's schema is missing in this database; run: pysqlq migrate")
    if not survey.ledger.altered_version:
        flaws = ["sqlq_ledger has lost its rows"]
    elif survey.ledger.completed_version < sources.schema_version(survey.dialect) or not all(
        map(survey.is_recorded, sources.routines(survey.dialect))
    ):
        raise SchemaError("the queue's schema in this database is older than this pysqlq; run: pysqlq migrate")
    else:
        flaws = [f"{part.object} is missing" for part in survey.missing_parts()]
    if flaws := flaws or [flaw for _, flaw in survey.routine_flaws()]:
        raise SchemaError(f"the queue in this database is damaged: {in_short(flaws)}; run: pysqlq migrate")
