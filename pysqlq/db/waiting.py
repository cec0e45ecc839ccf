"""Waiting on file descriptors."""

import select


def readable(timeout: float, *descriptors: int, or_writable: bool = False) -> list[int]:
    timeout = max(timeout, 0)
    if not hasattr(select, "poll"):  # Windows has none, and eventlet takes it away.
        reading, writing, _ = select.select(descriptors, descriptors if or_writable else (), (), timeout)
        return [*reading, *writing]
    poller = select.poll()  # select() would fail on descriptors above 1023.
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN | select.POLLOUT if or_writable else select.POLLIN)
    return [descriptor for descriptor, _ in poller.poll(timeout * 1000)]
