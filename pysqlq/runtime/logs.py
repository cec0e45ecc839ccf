"""Log output for the commands, unless the application has set up its own."""

import logging
import os
import re
from typing import Any

from pysqlq.execution.tracebacks import format_error

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, newline: str = "\\n") -> str:
    """Users' text can neither steer a terminal nor forge a line."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text).replace("\n", newline)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), "\n    ")

    def formatException(self, ei: Any) -> str:
        return "".join(format_error(ei[1])).removesuffix("\n") if ei[1] else super().formatException(ei)


def configure_logging(role: str) -> None:
    level = os.environ.get("PYSQLQ_LOG_LEVEL", "").upper()
    if not logging.getLogger("pysqlq").hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter(f"%(asctime)s %(levelname)-7s {role}[%(process)d] %(message)s"))
        logging.basicConfig(level=logging.INFO, handlers=[handler])
    if level:
        logging.getLogger("pysqlq").setLevel(level)
