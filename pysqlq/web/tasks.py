"""The page of each task's counts and times. It only reads."""

from collections import defaultdict
from collections.abc import Callable

from flask import Blueprint, render_template, request

from pysqlq.values.stats import Period, TaskStats, summarize
from pysqlq.web import charts
from pysqlq.web.context import open_store

blueprint = Blueprint("tasks", __name__)

TASKS_SHOWN = 100
_ORDERS: dict[str, Callable[[TaskStats], tuple[float, ...]]] = {
    "failing": lambda each: (each.failed + each.retried, each.run_time_p95),
    "slowest": lambda each: (each.run_time_p95,),
    "waiting": lambda each: (each.wait_p95,),
    "busiest": lambda each: (each.finished + each.failed + each.retried,),
}


@blueprint.get("/tasks")
def tasks() -> str:
    span, chosen = charts.span_named(request.args.get("span")), request.args.get("task") or None
    order = request.args["order"] if request.args.get("order") in _ORDERS else "failing"
    with open_store() as store:
        found, periods = summarize(store.list_task_stats(span.seconds)), store.list_task_history(span.seconds, chosen)
        timeline = charts.Timeline(span, store.list_samples(0)[-1].taken_at)
    found = sorted((each for each in found if chosen in (None, each.task)), key=_ORDERS[order], reverse=True)
    shown = found if "all" in request.args else found[:TASKS_SHOWN]
    by_task: dict[str, list[Period]] = defaultdict(list)
    for period in periods:
        by_task[period.task].append(period)
    return render_template(
        "tasks.html",
        rows=[(each, charts.trend(by_task[each.task], timeline)) for each in shown],
        total=len(found),
        chosen=chosen,
        order=order,
        orders=_ORDERS,
        span=span,
        charts=charts.of_tasks(periods, timeline),
    )
