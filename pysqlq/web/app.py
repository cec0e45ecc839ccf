"""Puts the dashboard together."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from flask import Flask, g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pysqlq.client import Client
from pysqlq.client.managing.changing import APPLIES_TO
from pysqlq.client.shards import checked_shards
from pysqlq.errors import DatabaseError, JobNotFound, PysqlqError, Refused
from pysqlq.readable import in_full, on_one_line, short_call
from pysqlq.runtime.log_formats import printable
from pysqlq.values.records import BATCH_TASK, STATES, duration, fine_duration, share_done
from pysqlq.web import batches, changes, context, forms, guards, limits, metrics, pages, searching, shards, tasks
from pysqlq.web.id_lists import LARGEST_FORM
from pysqlq.web.shard import Shard

log = logging.getLogger("pysqlq")


def create_app(
    client: Client | Mapping[str, Client],
    *,
    authorize: guards.Authorize | None = None,
    read_only: bool = False,
    leave_thread: Callable[[], object] = lambda: None,
) -> Flask:
    """authorize is given each request, and returns True to allow it, or else False or a response of its own.

    Shards are also read on short-lived threads, and each calls leave_thread as it ends. Where connections belong to
    threads, it must close them, as Django's `connections.close_all` does.
    """
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = LARGEST_FORM
    guards.install(app, authorize, read_only)
    forms.install(app)
    named: dict[str, Shard] = {}
    if isinstance(client, Mapping):
        named = {name: Shard(name, each, leave_thread) for name, each in checked_shards(client).items()}
        shards.install(app, named)
    else:
        app.extensions["pysqlq"] = client
    metrics.install(app, named)
    for module in (pages, searching, tasks, batches, limits, changes):
        app.register_blueprint(module.blueprint, url_prefix=shards.PREFIX if named else None)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(PysqlqError, _failure)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(STATES=STATES, APPLIES_TO=APPLIES_TO, ACTIONS=changes.ACTIONS, read_only=read_only)
    app.jinja_env.globals.update(
        BATCH_TASK=BATCH_TASK, BATCH_EFFECTS=changes.BATCH_EFFECTS, PAGE_SIZE=context.PAGE_SIZE
    )
    app.jinja_env.globals.update(LABELS=searching.LABELS, ASKED_TO_STOP=forms.ASKED_TO_STOP)
    app.jinja_env.globals.update(this_page=context.this_page, way_back=forms.way_back, SHARDS=list(named))
    app.jinja_env.filters.update(
        duration=duration, fine_duration=fine_duration, relative=_relative, number="{:,}".format
    )
    app.jinja_env.filters.update(text=_text, block=_block, pretty=_pretty, short_call=short_call)
    app.jinja_env.filters.update(share_done=share_done, short_json=on_one_line, sentence=_sentence)
    app.jinja_env.filters.update(seconds_left=_seconds_left)
    return app


def _refusal(error: HTTPException) -> ResponseReturnValue:
    return render_template("error.html", title=error.name, message=error.description), error.code or 500


def _failure(error: PysqlqError) -> ResponseReturnValue:
    if isinstance(error, JobNotFound):
        message = f"{error}. It may have been discarded, or cleared after it finished."
        return render_template("error.html", title="No such job", message=message), 404
    if isinstance(error, DatabaseError) and not isinstance(error, Refused):
        log.warning("%s%s", f'shard "{g.shard.name}": ' if "shard" in g else "", error)
        # The page keeps trying, and gives way to the one that was wanted. A change is not sent again.
        wanted = context.this_page() if request.method == "GET" else forms.way_back(url_for("pages.overview"))
        return render_template(
            "error.html", title="The database is not available", message=str(error), wanted=wanted
        ), 503
    return render_template("error.html", title="That can't be done", message=str(error)), 400


def _relative(when: datetime) -> str:
    ahead = when.timestamp() - time.time()
    return f"in {duration(ahead)}" if ahead > 0.5 else f"{duration(-ahead)} ago"


def _seconds_left(until: datetime) -> int:
    return max(round(until.timestamp() - time.time()), 1)


def _text(value: object) -> str:
    return printable(str(value))


def _sentence(value: object) -> str:
    return _text(str(value)[:1].upper() + str(value)[1:])


def _block(value: str) -> str:
    shown = printable(value[:100_000], "\n")
    return shown if len(value) <= 100_000 else f"{shown}\n... and {len(value) - 100_000:,} more characters"


def _pretty(value: Any) -> str:
    return _block(in_full(value))
