"""Takes a dispatcher's or a scheduler's records to the supervisor, which has the application's handlers.

Importing the application in those processes too would cost its memory twice more.
"""

import json
import logging
import os
import threading
from contextlib import suppress

from pysqlq.execution.log_records import OUTSIDE_A_JOB, shard_here
from pysqlq.runtime.log_formats import RELAYED_FROM, traceback_of

_DRAIN_TIME = 1.0


class _Sender(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor

    def emit(self, record: logging.LogRecord) -> None:
        flat = {"msg": record.getMessage(), "args": None, "exc_info": None, "exc_text": traceback_of(record)}
        line = f"{json.dumps(vars(record) | flat, default=str)}\n".encode()
        with suppress(BrokenPipeError):  # The supervisor is gone, and this process is about to follow it.
            while line:
                line = line[os.write(self._descriptor, line) :]


def send_records(descriptor: int) -> None:
    logging.basicConfig(level=logging.INFO, handlers=[_Sender(descriptor)], force=True)
    logging.getLogger("pysqlq").setLevel(logging.DEBUG)  # The levels that count are the supervisor's.


class LogRelay:
    """The supervisor's end. It runs until every copy of `sending_end` is closed."""

    def __init__(self, kind: str) -> None:
        self._receiving_end, self.sending_end = os.pipe()
        self._own_fields = {RELAYED_FROM: kind} | ({"shard": shard} if (shard := shard_here.get()) else {})
        self._thread = threading.Thread(target=self._receive, name="pysqlq-logs", daemon=True)
        self._thread.start()

    def drain(self) -> None:
        """Waits for the last records of a child that has ended."""
        self._thread.join(_DRAIN_TIME)

    def _receive(self) -> None:
        with open(self._receiving_end, "rb") as lines:
            for line in lines:
                # A killed child may leave half a line, and the application's filters and handlers may raise.
                with suppress(Exception):
                    record = logging.makeLogRecord(OUTSIDE_A_JOB | json.loads(line) | self._own_fields)
                    if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                        logger.handle(record)
