"""Turns the noted totals into bars for the overview."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from pysqlq.records import Sample, duration, moment

_LONGEST_GAP = 300  # A longer gap means that nobody noted the totals, so nothing is drawn for it.


class Span(NamedTuple):
    seconds: int
    step: int
    per: str
    start: str


SPANS = {"hour": Span(3600, 60, "a minute", "1 h ago"), "day": Span(86400, 900, "a quarter hour", "24 h ago")}


class Bar(NamedTuple):
    position: int
    height: float  # It runs from 0 to 100.
    label: str


class Chart(NamedTuple):
    style: str
    title: str
    headline: str
    top: str
    start: str
    width: int
    bars: list[Bar]


def build(samples: list[Sample], span: Span) -> list[Chart]:
    count = span.seconds // span.step
    first = samples[-1].taken_at // span.step - count + 1
    finished, failed, waits = ([0.0] * count for _ in range(3))
    for earlier, later in pairwise(samples):
        position = earlier.taken_at // span.step - first
        if 0 <= position < count:
            waits[position] = max(waits[position], earlier.oldest_wait or 0)
            if later.taken_at - earlier.taken_at <= _LONGEST_GAP:
                finished[position] += later.finished - earlier.finished
                failed[position] += later.retried + later.failed - earlier.retried - earlier.failed

    def chart(style: str, title: str, headline: str, values: list[float], show: Callable[[float], str]) -> Chart:
        top = _round_up(max(values))
        bars = [
            Bar(
                position,
                max(100 * value / top, 1),
                f"{moment((first + position) * span.step):%H:%M} UTC: {show(value)}",
            )
            for position, value in enumerate(values)
            if value > 0
        ]
        return Chart(style, title, headline, show(top), span.start, count, bars)

    def jobs(value: float) -> str:
        return f"{value:,.0f} {span.per}"

    return [
        chart("finished", "Finished", f"{sum(finished):,.0f}", finished, jobs),
        chart("failed", "Failed attempts", f"{sum(failed):,.0f}", failed, jobs),
        chart("ready", "Longest wait", duration(max(waits)), waits, duration),
    ]


def _round_up(value: float) -> float:
    scale = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * scale for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * scale >= value)
