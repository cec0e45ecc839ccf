"""Batches and dependencies, each beside plain jobs."""

from benchmarks.ties import draining, enqueueing, peers


def measurements():
    for part in (draining, enqueueing, peers):
        yield from part.measurements()
