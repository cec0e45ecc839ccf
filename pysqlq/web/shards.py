"""The overview of all shards, and the way from an address to its shard."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from flask import Flask, abort, g, render_template, request

from pysqlq.client import Client
from pysqlq.execution.log_records import shard_here
from pysqlq.values.health import Status, longest_wait
from pysqlq.values.records import STATES
from pysqlq.web.asking import ask_all
from pysqlq.web.context import SHARDS_PATH
from pysqlq.web.shard import Shard

PREFIX = f"{SHARDS_PATH}<shard>"


def install(app: Flask, shards: Mapping[str, Shard]) -> None:
    """It comes after the guards, so that nobody whom they refuse learns a name, or makes a shard do anything."""
    questions = {name: shard.question(Client.status) for name, shard in shards.items()}

    @app.url_value_preprocessor
    def choose(_endpoint: str | None, values: dict[str, Any] | None) -> None:
        if values and "shard" in values:
            g.shard = shards.get(values.pop("shard"))
        elif request.path.startswith(SHARDS_PATH):  # There is no such page, and the one that says so names the shard.
            g.shard = shards.get(request.path.removeprefix(SHARDS_PATH).partition("/")[0])

    @app.url_defaults
    def stay(endpoint: str, values: dict[str, Any]) -> None:
        if values.get("shard") is None and g.get("shard") and app.url_map.is_endpoint_expecting(endpoint, "shard"):
            values["shard"] = g.shard.name

    @app.before_request
    def enter() -> None:
        if "shard" in g and not g.shard:
            abort(404, "No shard has that name.")
        if "shard" in g and request.endpoint:
            g.admission = ExitStack()
            g.admission.callback(shard_here.set, shard_here.get())
            shard_here.set(g.shard.name)
            g.admission.enter_context(g.shard.admission())

    @app.teardown_request
    def leave(_error: BaseException | None) -> None:
        if "admission" in g:
            g.admission.close()

    @app.get("/")
    def all_shards() -> str:
        answers = ask_all(questions)
        up = {name: answer.value for name, answer in answers.items() if answer.value}
        return render_template(
            "shards.html",
            answers=answers,
            figures={name: _figures([status]) for name, status in up.items()},
            totals=_figures(list(up.values())),
        )


def _figures(statuses: list[Status]) -> dict[str, Any]:
    queues = [queue for status in statuses for queue in status.queues]
    processes = [process for status in statuses for process in status.processes]
    return {
        "counts": {state: sum(queue.counts[state] for queue in queues) for state in STATES},
        "capped": {state for status in statuses for state in status.capped},
        "oldest_wait": longest_wait(queues),
        "workers": sum(process.kind == "worker" and process.is_serving for process in processes),
    }
