"""Takes every row of one queue into another, which is marked as an unfinished copy until the last commit."""

import importlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from pysqlq.db import scripts
from pysqlq.db.failures import translate
from pysqlq.db.install import ledger
from pysqlq.db.install.check import refuse_live_processes
from pysqlq.db.link import Link
from pysqlq.db.moving import tables
from pysqlq.db.moving.side import Side
from pysqlq.errors import PysqlqError

# It is told how many rows have just been copied, and how many there are in all.
Progress = Callable[[int, int], None]


def transfer(source: Link, target: Link, progress: Progress) -> int:
    """Both are pysqlq's own connections, to installs of this release. Returns the number of jobs."""
    reader, writer = (
        importlib.import_module(f"pysqlq.db.moving.{link.dialect}").DialectSide(link) for link in (source, target)
    )
    try:
        return _Transfer(reader, writer, progress).run()
    except (reader.driver_error, writer.driver_error) as error:
        raise translate(error) from error


def refuse_target_in_use(target: Link) -> None:
    if target.run(scripts.filled(target.dialect, "copy", "first_row", {"table": "sqlq_jobs"})):
        raise PysqlqError(
            "the target has jobs of its own, or from a copy that has finished; choose an empty database, or remove "
            "that queue with pysqlq uninstall --database TARGET_URL"
        )
    refuse_live_processes(target, "the target")


class _Transfer:
    def __init__(self, source: Side, target: Side, progress: Progress) -> None:
        self._source = source
        self._target = target
        self._progress = progress
        self._mark = secrets.token_hex(8)

    def run(self) -> int:
        source, target = self._source, self._target
        with source.snapshot():
            refuse_live_processes(source.link, "the source")
            self._mark_target()
            self._empty_target()
            counts = {(table, query): source.count(query) for table in tables.COPIED for query in source.queries(table)}
            self._progress(0, total := sum(counts.values()))
            digest, last_id, jobs = source.digest(), source.last_id(), source.count(source.statement("job_ids"))
            for (table, query), count in counts.items():
                if count and table != "settings":
                    self._copy(table, query, total)
            settings = [page for query in source.queries("settings") for page in source.pages("settings", query)]
            upgraded_at = ledger.read(source.link).upgraded_at

        if last_id := max(last_id, target.last_id()):
            target.do("set_last_id", id=last_id, next_id=last_id + 1)
        with self._transaction():
            if target.count(target.statement("job_ids")) != jobs:
                raise PysqlqError("jobs were added to the target or deleted from it during the copy; copy again")
            for page in settings:
                target.write("settings", page)
            self._finish_target(upgraded_at)
            with source.snapshot():
                if source.digest() != digest:
                    raise PysqlqError(
                        "the source has changed during the copy; stop whatever still uses it, and copy again"
                    )
        self._progress(len(settings), total)
        return jobs

    def _mark_target(self) -> None:
        target = self._target
        target.do("prepare")
        with target.link.atomic():
            target.do("prepare_transaction")
            if not target.ask("read_mark"):
                target.do("keep_others_out")
                refuse_target_in_use(target.link)
                self._give_up_processes()
                target.do("delete_settings")
            target.link.run(ledger.record(target.dialect, {ledger.UNFINISHED_COPY: self._mark}))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._target.link.atomic():
            self._target.do("prepare_transaction")
            if [row[0] for row in self._target.ask("read_mark")] != [self._mark]:
                raise PysqlqError("another copy has taken the target over")
            yield

    def _empty_target(self) -> None:
        for table in tables.COPIED:
            for own in tables.own_tables(self._target.dialect, table):
                if self._target.count(self._target.statement("first_row", table=f"sqlq_{own}")):
                    with self._transaction():
                        self._target.do("empty", table=f"sqlq_{own}")

    def _copy(self, table: str, query: str, total: int) -> None:
        pages = 0
        with closing(self._source.pages(table, query)) as found:
            for page in found:
                with self._transaction():
                    self._target.write(table, page)
                self._progress(len(next(iter(page.values()))), total)
                pages += 1
        if pages > 1:  # The server's statistics still say that the table is empty.
            for own in tables.own_tables(self._target.dialect, table):
                self._target.do("analyze", table=f"sqlq_{own}")

    def _finish_target(self, upgraded_at: str | None) -> None:
        link = self._target.link
        link.run(ledger.forget(link.dialect, [ledger.UNFINISHED_COPY, ledger.UPGRADED_AT]))
        if upgraded_at:  # The time after which old jobs are cleared counts from this.
            link.run(ledger.record(link.dialect, {ledger.UPGRADED_AT: int(upgraded_at)}))
        self._target.do("finish")
        self._give_up_processes()

    def _give_up_processes(self) -> None:
        """They are all dead. Their jobs go back to their queues, as they would at the next prune."""
        for (process_id,) in self._target.ask("process_ids"):
            self._target.link.call("deregister", {"process_id": process_id, "crashed": True, "running": None})
