from collections import deque

import pytest

from pysqlq import DatabaseError
from pysqlq.runtime.halving import send_in_halves


def test_only_the_items_at_fault_fail_and_the_others_are_sent_once_in_order():
    sent = []

    def send(items):
        return DatabaseError(items) if {2, 7} & set(items) else sent.extend(items)

    failures = send_in_halves(deque([[0, 1, 2, 3, 4], [5, 6], [7]]), send)
    assert [(item, error.args) for item, error in failures] == [(2, ([2],)), (7, ([7],))]
    assert sent == [0, 1, 3, 4, 5, 6]


def test_an_outage_leaves_what_is_unsent_for_another_try():
    def send(items):
        if items == [2, 3]:
            raise TimeoutError
        return DatabaseError() if len(items) > 2 else None

    calls = deque([[0, 1, 2, 3], [4]])
    with pytest.raises(TimeoutError):
        list(send_in_halves(calls, send))
    assert list(calls) == [[2, 3], [4]]
