"""How the SQL files are cut into routines, and put in order."""

import pytest

from pysqlq.db.install.sources import in_order_of_use, routines_in
from pysqlq.db.scripts import split_mysql


def definition(dialect, name, uses="nothing"):
    return {
        "postgres": f"CREATE OR REPLACE FUNCTION {name}() RETURNS void LANGUAGE plpgsql AS $$\nBEGIN\n"
        f"    -- sqlq_caller calls this.\n    PERFORM {uses}();\nEND $$;",
        "mysql": f"DROP PROCEDURE IF EXISTS {name};\nCREATE PROCEDURE {name}()\nSQL SECURITY INVOKER BEGIN\n"
        f"    -- sqlq_caller calls this.\n    CALL {uses}();\nEND;",
        "sqlite": f"DROP VIEW IF EXISTS {name};\nCREATE VIEW {name} AS SELECT 1;\n"
        f"CREATE TRIGGER {name}_call INSTEAD OF INSERT ON {name}\nBEGIN\n"
        f"    -- sqlq_caller calls this.\n    INSERT INTO {uses} VALUES (1);\nEND;",
    }[dialect]


def file_of(*definitions):
    return "\n\n".join(
        f"-- Number {n} of sqlq_file;\n--\n-- Locks: none.\n{each}" for n, each in enumerate(definitions)
    )


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_a_routine_is_the_same_in_whichever_file_it_lies(dialect):
    texts = [definition(dialect, "sqlq_helper"), definition(dialect, "sqlq_caller", "sqlq_helper")]
    together = routines_in(file_of(*texts))
    assert [routine.script for routine in together] == texts
    assert together == [routine for text in texts for routine in routines_in(file_of(text))]


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_a_routine_is_loaded_after_those_that_it_uses_even_if_their_files_need_each_other(dialect):
    one = file_of(definition(dialect, "sqlq_caller", "sqlq_middle"), definition(dialect, "sqlq_leaf"))
    other = file_of(definition(dialect, "sqlq_middle", "sqlq_leaf"))
    ordered = in_order_of_use([*routines_in(one), *routines_in(other)])
    assert [routine.object.name for routine in ordered] == ["sqlq_leaf", "sqlq_middle", "sqlq_caller"]


def test_overloads_stay_together():
    text = file_of(*(definition("postgres", name) for name in ("sqlq_one", "sqlq_other", "sqlq_one")))
    assert [[each.name for each in routine.objects] for routine in routines_in(text)] == [
        ["sqlq_one", "sqlq_one"],
        ["sqlq_other"],
    ]


def test_a_mysql_file_may_mix_views_with_procedures_of_both_kinds():
    view = "CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_seen AS\nSELECT 1;  -- One row."
    kept = "CREATE PROCEDURE IF NOT EXISTS sqlq_kept()\nSQL SECURITY DEFINER BEGIN\n    DO 0;\nEND;"
    text = file_of(definition("mysql", "sqlq_helper"), view, kept)
    found = [(*routine.object, routine.stays_in_place) for routine in routines_in(text)]
    assert found == [
        ("procedure", "sqlq_helper", False),
        ("view", "sqlq_seen", False),
        ("procedure", "sqlq_kept", True),
    ]
    endings = [statement.strip().splitlines()[-1] for statement in split_mysql(text)]
    assert endings == ["DROP PROCEDURE IF EXISTS sqlq_helper;", "END;", "SELECT 1;  -- One row.", "END;"]
