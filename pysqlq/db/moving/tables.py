"""What a copy takes along. A new table needs its name here, and a new column nothing, if every dialect has it."""

import functools

from pysqlq.db.install import sources

# They are written in this order, since SQLite puts some rows into those of an earlier table.
COPIED = """
    job_rows unique_keys terms aliases edges joins verdicts members batch_counts batch_locks long_jobs steps signals
    tokens slots notes fairness processes declarations queues tasks pauses schedules samples tallies task_stats deaths
    forms changes overrides capacities settings
""".split()
# PostgreSQL's finished jobs travel with the others.
PARTS_OF = {"job_rows": ["job_rows", "finished_rows"]}

NOT_COPIED = {
    "gate_locks": "locks, which every install has",
    "gate_cursors": "fair keys start their round again",
    "censuses": "the target gives each row a generation of its own",
    "canaries": "it is always empty",
    "calls": "only a live worker needs them",
    "scratch": "the variables of a call",
    "writer": "a node of this cluster",
    "process_queues": "only a live worker needs them",
    "unknown_tasks": "only a live worker needs them",
}
COLUMNS_NOT_COPIED = {
    "job_rows": {"producer", "claim_seq", "claim_rank", "generation"},  # These name a connection, a call or a census.
    **{table: {"generation"} for table in ("slots", "terms", "notes", "tallies")},
    "unique_keys": {"requests", "owner_unseen"},
    # A process comes only to be given up. No release is carried or awaited, so the rules in force stay as they are.
    "processes": {"schedules", "claims", "fair_cursors", "transactional", "fingerprint", "has_calls"},
    "overrides": {"looks"},
    "declarations": {"awaited_until"},
    "fairness": {"cursors", "gate_cursors"},  # Fair keys start their round again.
}

_KINDS = {"BOOLEAN": "boolean", "DATETIME": "time", "DOUBLE": "number"}
_KINDS |= dict.fromkeys(("SMALLINT", "INT", "BIGINT"), "number")


@functools.cache
def definitions(dialect: str) -> dict[str, dict[str, str]]:
    """The definition of each column, by table and name."""
    found: dict[str, dict[str, str]] = {}
    for (sort, name), statement, _ in sources.parts(dialect):
        if sort == "column":
            table, column = name.removeprefix("sqlq_").split(".")
            found.setdefault(table, {})[column] = statement.partition(" ADD ")[2].partition(" ")[2].rstrip(";")
    return found


@functools.cache
def common_columns(table: str) -> dict[str, str]:
    """The kind of each column in the common form. The target numbers its own rows, except for jobs."""
    return {
        name: _KINDS.get(definition.split()[0].partition("(")[0], "text")
        for name, definition in definitions("mysql")[table].items()
        if name not in COLUMNS_NOT_COPIED.get(table, ()) and (table == "job_rows" or "AUTO_INCREMENT" not in definition)
    }


def own_tables(dialect: str, table: str) -> list[str]:
    """Where a dialect keeps the rows of a table of the common form."""
    return [name for name in PARTS_OF.get(table, [table]) if name in definitions(dialect)]
