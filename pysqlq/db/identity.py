"""Tells whether two URLs lead to the same queue."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress

from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url, split_url, sqlite_file
from pysqlq.errors import ConfigError, DatabaseError

_TIMEOUT = 10.0
last_answers: dict[str, Sequence[object]] = {}  # A block that chooses a database need not connect to ask again.
_verdicts: dict[frozenset[str], bool] = {}


def ask(url: str, timeout: float = _TIMEOUT) -> Sequence[object]:
    """The answer is empty if the URL can't be used, as may be so for a producer that has its own connections."""
    with suppress(DatabaseError, ConfigError), closing(connect(parse_url(url), timeout)) as connection:
        answer = last_answers[url] = connection.run(connection.session_statement("identify"))[0]
        return answer
    return ()


def identify(url: str) -> Sequence[object]:
    """Equal for two usable URLs exactly if they lead to one queue. It is empty for one that has no identity."""
    if split_url(url)[0] == "sqlite":
        return (os.path.realpath(file),) if (file := sqlite_file(url)) else ()
    return tuple(ask(url))


def is_same_queue(one: str, other: str | None) -> bool:
    if other is None or (one == other and getattr(one, "folder", None) == getattr(other, "folder", None)):
        return True
    if any(split_url(url)[0] == "sqlite" and not sqlite_file(url) for url in (one, other)):
        return one == other  # A database in memory has nothing else to be known by.
    first, second = parse_url(one), parse_url(other)
    if first == second or first.dialect != second.dialect:
        return first == second
    if first.dialect == "sqlite":
        return os.path.realpath(first.database) == os.path.realpath(second.database)
    pair = frozenset((one, other))
    if pair not in _verdicts:
        answers = [ask(url) for url in pair]
        if not all(answers):  # One may have a password that has since been changed.
            return (first.host, first.port, first.database) == (second.host, second.port, second.database)
        _verdicts[pair] = answers[0] == answers[-1]
    return _verdicts[pair]
