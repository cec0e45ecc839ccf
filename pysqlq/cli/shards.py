"""Runs a command on all of the app's shards at once, so that one which is down holds up no other."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed, wait
from typing import TypeVar

import click

from pysqlq.cli.shared import echo_json, find_clients
from pysqlq.client import Client
from pysqlq.errors import PysqlqError
from pysqlq.runtime.log_formats import printable

T = TypeVar("T")

_PATIENCE = 2.0  # A shard that takes longer to answer loses its place in the output.


def tell(client: Client, text: str, *, err: bool = False) -> None:
    click.echo(printable(f"{client.shard}: {text}" if client.shard else text), err=err)


def on_each(clients: Sequence[Client], action: Callable[[Client], object]) -> None:
    """For an action that tells what it does as it goes."""
    for _ in _results(clients, action):
        pass


def report(
    read: Callable[[Client], T], show: Callable[[T], None], as_json: bool, for_json: Callable[[T], object] = lambda x: x
) -> None:
    """With several shards, text has a heading for each, and JSON is an object by their names."""
    clients = find_clients()
    if clients[0].shard is None or "PYSQLQ_SHARD" in os.environ:
        found = read(clients[0])
        return echo_json(for_json(found)) if as_json else show(found)
    by_shard: dict[str | None, object] = {client.shard: None for client in clients}
    try:
        for number, (client, found) in enumerate(_results(clients, read)):
            if as_json:
                by_shard[client.shard] = for_json(found)
            else:
                click.echo(f"{chr(10) * bool(number)}== {client.shard} ==")
                show(found)
    finally:
        if as_json:
            echo_json(by_shard)


def _results(clients: Sequence[Client], action: Callable[[Client], T]) -> Iterator[tuple[Client, T]]:
    """Tells each shard's error, and raises one at the end."""
    if len(clients) == 1:
        yield clients[0], action(clients[0])
        return
    started = {_in_thread(action, client): client for client in clients}
    in_time, late = wait(started, _PATIENCE)
    failed = []
    for futures in ([future for future in started if future in in_time], as_completed(late)):
        for future in futures:
            try:
                found = future.result()
            except PysqlqError as error:
                tell(started[future], str(error), err=True)
                failed.append(str(started[future].shard))
            else:
                yield started[future], found
    if failed:
        raise PysqlqError(f"{len(failed)} of {len(clients)} shards failed: {', '.join(failed)}")


def _in_thread(action: Callable[[Client], T], client: Client) -> Future[T]:
    """Unlike an executor's threads, this one does not keep the command waiting after Ctrl-C."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(action(client))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
