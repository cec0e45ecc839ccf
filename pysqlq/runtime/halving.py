"""Finding the items that make a call fail, so that the others get through."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

from pysqlq.errors import DatabaseError

T = TypeVar("T")


def send_in_halves(
    calls: deque[list[T]], send: Callable[[list[T]], DatabaseError | None]
) -> Iterator[tuple[T, DatabaseError]]:
    """Makes the calls in order, halving each that gives an error, and yields each item that fails alone.

    If `send` raises, its call and the later ones stay in `calls`, to be taken up again.
    """
    while calls:
        error = send(calls[0])
        items = calls.popleft()
        if error and (half := len(items) // 2):
            calls.extendleft((items[half:], items[:half]))
        elif error:
            yield items[0], error
