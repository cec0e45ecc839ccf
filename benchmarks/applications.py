"""What typed arguments, async hooks and async loaders cost, each beside the same work without them."""

import asyncio
from datetime import date
from pathlib import Path

from benchmarks import app, typed_app
from benchmarks.draining import deployed, drain
from benchmarks.features import seconds
from pysqlq import Client

typed_app.declare(producer := Client())


def baskets(lines):
    line = typed_app.Line(item="tea", count=2, due=date(2027, 1, 31))
    basket = typed_app.Basket(number=1, lines=[line] * lines)
    as_json = basket.model_dump(mode="json")
    return (
        lambda n: producer.job("typed", [basket, typed_app.Speed.STANDARD]),
        lambda n: app.nothing.job([as_json, "standard"]),
    )


def by_name(name, baseline):
    return lambda n: producer.job(name, [n]), baseline.job


def loaded_by(task):
    return lambda n: producer.job(task.name, [typed_app.Account(n)]), task.job


# Each has a number of jobs, how to make one, and how to make the one that it is compared with.
CASES = {
    "a small model": (20_000, *baskets(1)),
    "a model of 500 lines": (1000, *baskets(500)),
    "plain job, async hook": (20_000, *by_name("plain_hooked", app.nothing)),
    "plain job, async around hook": (20_000, *by_name("plain_scoped", app.nothing)),
    "plain job, async loader": (20_000, *loaded_by(app.nothing)),
    "async job, async hook": (20_000, *by_name("async_hooked", app.nothing_async)),
    "async job, async around hook": (20_000, *by_name("async_scoped", app.nothing_async)),
    "async job, async loader": (20_000, *loaded_by(app.nothing_async)),
}


def compared(name, db, folder):
    count, *makers = CASES[name]
    making, draining = [], []
    for make in makers:
        with deployed(db, folder) as site:
            site.write("typed_app.py", Path(typed_app.__file__).read_text())
            site.write("app.py", f"{Path(app.__file__).read_text()}\nimport typed_app\ntyped_app.declare(client)\n")
            jobs = []
            making.append(seconds(lambda make=make, jobs=jobs: jobs.extend(map(make, range(count)))) / count)
            draining.append(drain(db, site, jobs)[0])
    return {
        f"{name}: drain, jobs/s": draining[0],
        f"{name}: drain, % of the same without it": 100 * draining[0] / draining[1],
        f"{name}: making a job, µs": 1e6 * making[0],
    }


def in_tests(db, folder, size=500):
    found = {}
    with deployed(db, folder):
        for name, run in (
            ("work_off", app.client.work_off),
            ("awork_off", lambda: asyncio.run(app.client.awork_off())),
        ):
            for task in (app.nothing, app.nothing_async):
                db.enqueue_many(size, task.name)
                found[f"{name} of {task.name}, jobs/s"] = size / seconds(run)
    return found


def measurements():
    for kind in ("postgres", "sqlite", "mariadb"):
        for name in CASES:
            yield name, kind, "pysqlq", lambda db, folder, name=name: compared(name, db, folder)
        yield "in tests", kind, "pysqlq", in_tests
