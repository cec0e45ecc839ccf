"""Where a long-running command's log goes: to the application's handlers, or else to standard error."""

import logging
import os
import sys
from collections.abc import Iterator

from pysqlq.execution.log_records import add_job_fields, keep_loggers_enabled
from pysqlq.runtime.log_formats import JsonFormatter, TextFormatter

log = logging.getLogger("pysqlq")

_default_handler = logging.StreamHandler()


def configure_logging(kind: str, log_format: str | None = None) -> None:
    """Call it once the app is imported."""
    add_job_fields()
    keep_loggers_enabled()
    _default_handler.addFilter(_is_unprinted)
    _default_handler.setStream(sys.stderr)
    _default_handler.setFormatter(JsonFormatter(kind) if log_format == "json" else TextFormatter(kind))
    logging.lastResort = _default_handler  # A job may configure logging, and leave it with no handler.
    if log_format == "json":
        logging.captureWarnings(True)
    if not log.hasHandlers():
        logging.basicConfig(level=logging.INFO, handlers=[_default_handler])
    follow_logging_changes()


def follow_logging_changes() -> None:
    """Call it after the start hooks, which may have configured logging anew."""
    if any(_consoles(log, logging.root)):
        logging.root.removeHandler(_default_handler)  # It would print each line a second time.
    elif not log.hasHandlers():
        logging.root.addHandler(_default_handler)
    if isinstance(_default_handler.formatter, JsonFormatter):
        for handler in _consoles(logging.root, *logging.root.manager.loggerDict.values()):
            handler.setFormatter(_default_handler.formatter)
    if level := os.environ.get("PYSQLQ_LOG_LEVEL"):
        log.setLevel(level.upper())


def _is_unprinted(record: logging.LogRecord) -> bool:
    """The application may have given a console only to some of its own loggers."""
    chain = [logging.getLogger(record.name)]
    while chain[-1].propagate and chain[-1].parent:
        chain.append(chain[-1].parent)
    return all(record.levelno < handler.level for handler in _consoles(*chain))


def _consoles(*loggers: logging.Logger | logging.PlaceHolder) -> Iterator[logging.Handler]:
    """The application's handlers that write to standard output or standard error."""
    for logger in loggers:
        for handler in logger.handlers if isinstance(logger, logging.Logger) else ():
            is_console = isinstance(handler, logging.StreamHandler) and handler.stream in (sys.stdout, sys.stderr)
            if is_console and handler is not _default_handler:
                yield handler
