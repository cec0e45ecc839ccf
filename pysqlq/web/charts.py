"""Turns totals and the tasks' figures into bars."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pysqlq.values.health import Sample
from pysqlq.values.records import fine_duration, moment
from pysqlq.values.stats import Period


class Span(NamedTuple):
    """`period` is the length in seconds of those that the database gives for it."""

    name: str
    seconds: int
    period: int
    per: str
    start: str


SPANS = {
    "hour": Span("hour", 3600, 60, "a minute", "1 h ago"),
    "day": Span("day", 86400, 900, "a quarter hour", "24 h ago"),
}


def span_named(name: str | None) -> Span:
    return SPANS.get(name or "", SPANS["hour"])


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


class Timeline:
    """The periods of a span that ends now."""

    def __init__(self, span: Span, now: int) -> None:
        self.span = span
        self.count = span.seconds // span.period
        self._first = now // span.period - self.count + 1

    def gather(
        self, points: Iterable[tuple[int, float]], join: Callable[[float, float], float] = operator.add
    ) -> list[float]:
        values = [0.0] * self.count
        for at, value in points:
            if 0 <= (position := at // self.span.period - self._first) < self.count:
                values[position] = join(values[position], value)
        return values

    def counts(self, style: str, title: str, values: list[float]) -> Chart:
        top = _round_up(max(*values, 1))
        return self._chart(
            style, title, f"{sum(values):,.0f}", values, top, lambda value: f"{value:,.0f} {self.span.per}"
        )

    def times(self, style: str, title: str, values: list[float], headline: float) -> Chart:
        top = _round_up(max(*values, 0.001))
        return self._chart(style, title, fine_duration(headline), values, top, fine_duration)

    def _chart(
        self, style: str, title: str, headline: str, values: list[float], top: float, show: Callable[[float], str]
    ) -> Chart:
        bars = [
            Bar(
                position,
                max(100 * value / top, 1),
                f"{moment((self._first + position) * self.span.period):%H:%M} UTC: {show(value)}",
            )
            for position, value in enumerate(values)
            if value > 0
        ]
        return Chart(style, title, headline, show(top), self.span.start, self.count, bars)


def of_queue(samples: list[Sample], periods: list[Period], waiting_now: float, span: Span) -> list[Chart]:
    now = samples[-1].taken_at
    timeline = Timeline(span, now)
    finished, failed = _outcomes(periods, timeline)
    # Samples see the jobs that are still waiting, and the tasks' figures those that waited between two samples.
    seen = [(sample.taken_at, sample.oldest_wait or 0) for sample in samples]
    waits = timeline.gather(
        [*seen, *((each.period_at, each.longest_wait) for each in periods), (now, waiting_now)], max
    )
    return [
        timeline.counts("finished", "Finished", finished),
        timeline.counts("failed", "Failed attempts", failed),
        timeline.times("ready", "Longest wait", waits, max(waits)),
    ]


def of_tasks(periods: list[Period], timeline: Timeline) -> list[Chart]:
    finished, failed = _outcomes(periods, timeline)
    seconds = timeline.gather((each.period_at, each.run_seconds) for each in periods)
    means = [total / (good + bad or 1) for total, good, bad in zip(seconds, finished, failed, strict=True)]
    waits = timeline.gather(((each.period_at, each.longest_wait) for each in periods), max)
    return [
        timeline.counts("finished", "Finished", finished),
        timeline.counts("failed", "Failed attempts", failed),
        timeline.times("claimed", "Mean run time", means, sum(seconds) / (sum(finished) + sum(failed) or 1)),
        timeline.times("ready", "Longest wait", waits, max(waits)),
    ]


class Trend(NamedTuple):
    """A small chart of attempts, as the outlines of all of them and of those that failed. It is 100 high."""

    width: int
    attempts: str
    failed: str


def trend(periods: list[Period], timeline: Timeline) -> Trend:
    finished, failed = _outcomes(periods, timeline)
    attempts = list(map(operator.add, finished, failed))

    def outline(values: list[float]) -> str:
        heights = ((position, max(100 * value / max(attempts), 6)) for position, value in enumerate(values) if value)
        return "".join(f"M{position} 100v-{height:.0f}h1V100" for position, height in heights)

    return Trend(timeline.count, outline(attempts), outline(failed))


def _outcomes(periods: list[Period], timeline: Timeline) -> tuple[list[float], list[float]]:
    finished = timeline.gather((each.period_at, each.finished) for each in periods)
    return finished, timeline.gather((each.period_at, each.retried + each.failed) for each in periods)


def _round_up(value: float) -> float:
    scale = 10.0 ** math.floor(math.log10(value))
    return next(factor * scale for factor in (1, 2, 3, 4, 5, 6, 8, 10, 20) if factor * scale >= value)
