"""Tracebacks that are formatted once for each place read as Python's own do."""

import traceback

import pytest

from pysqlq.execution.tracebacks import format_error


def fail(how, value):
    if how == "plain":
        raise ValueError(value)
    if how == "group":
        raise ExceptionGroup(value, [KeyError(value)])
    try:
        return {}[value] if how == "chained" else valeu  # noqa: F821
    except KeyError as error:
        raise OSError(value) from error


@pytest.mark.parametrize("how", ["plain", "group", "chained", "misspelt"])
def test_each_error_at_one_place_keeps_its_own_text(how):
    for value in ("first", "second"):
        with pytest.raises(Exception, match=f"{value}|valeu") as raised:
            fail(how, value)
        raised.value.add_note(f"a note on the {value}")
        assert format_error(raised.value) == traceback.format_exception(raised.value)
