"""Waiting on file descriptors."""

import select


def readable(timeout: float, *descriptors: int) -> list[int]:
    poller = select.poll()  # select() would fail on descriptors above 1023.
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poller.poll(max(timeout, 0) * 1000)]
