"""What the calls inside one `with client.batch(...)` block share, so that they are stored together."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pysqlq.db.link import Link


class Block:
    """At most one of `link` and `after_commit` is set, and only while the block is open. A task or a thread that began
    inside the block may outlive it."""

    def __init__(self, outer: "Block | None", url: str | None) -> None:
        self.outer = outer
        self.url = url
        self.link: Link | None = None  # This is one of the client's own connections, or a test's, in a transaction.
        self.after_commit: list[Callable[[], object]] | None = None  # These wait for the application's commit.
        self.lock = threading.RLock()

    def chain(self, url: str | None) -> Iterator["Block"]:
        """This block and those around it, innermost first, without those that are for another database."""
        if self.url == url:
            yield self
        if self.outer:
            yield from self.outer.chain(url)

    @contextmanager
    def using(self, link: Link) -> Iterator[Link]:
        """On PostgreSQL a refusal would spoil the whole transaction, so each use has a savepoint."""
        with self.lock, link.atomic():
            yield link
