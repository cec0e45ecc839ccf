"""The two values of log_format: lines of text, and lines of JSON."""

import json
import logging
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pysqlq.execution.log_records import OUTSIDE_A_JOB
from pysqlq.execution.tracebacks import format_error

# A record that another process has relayed has that process's kind under this name.
RELAYED_FROM = "pysqlq_process"

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STANDARD = {*vars(logging.LogRecord("", 0, "", 0, "", None, None)), "message", "asctime", RELAYED_FROM}


def printable(text: str, newline: str = "\\n") -> str:
    """Users' text can neither steer a terminal nor forge a line."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text).replace("\n", newline)


def traceback_of(record: logging.LogRecord) -> str | None:
    error = record.exc_info[1] if record.exc_info else None
    return record.exc_text if error is None else "".join(format_error(error)).removesuffix("\n")


def _job_fields(record: logging.LogRecord) -> dict[str, Any]:
    found = vars(record)
    return {name: found[name] for name, absent in OUTSIDE_A_JOB.items() if found.get(name, absent) is not absent}


class TextFormatter(logging.Formatter):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    def format(self, record: logging.LogRecord) -> str:
        process = f"{getattr(record, RELAYED_FROM, self._kind)}[{record.process}]"
        job = " ".join(f"{name}={value}" for name, value in _job_fields(record).items())
        line = f"{self.formatTime(record)} {record.levelname:7} {process} {job and f'[{job}] '}{record.getMessage()}"
        return printable("\n".join(filter(None, [line, traceback_of(record), record.stack_info])), "\n    ")


class JsonFormatter(logging.Formatter):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "level": record.levelname,
            "logger": record.name,
            "process": getattr(record, RELAYED_FROM, self._kind),
            "pid": record.process,
            "message": record.getMessage(),
            **_job_fields(record),
        }
        for name, text in (("exception", traceback_of(record)), ("stack", record.stack_info)):
            if text:
                fields[name] = text
        for name, value in vars(record).items():
            if name not in _STANDARD and name not in OUTSIDE_A_JOB:
                fields[f"extra_{name}" if name in fields else str(name)] = value
        try:
            return _to_json(fields)
        except Exception:  # One odd value in `extra` must not cost the whole record.
            return _to_json({name: _encodable(value) for name, value in fields.items()})


# It writes only ASCII, so users' text can't steer a terminal here either.
_to_json = json.JSONEncoder(default=str, allow_nan=False).encode


def _encodable(value: object) -> object:
    with suppress(Exception):
        _to_json(value)
        return value
    with suppress(Exception):
        return repr(value)
    return object.__repr__(value)
