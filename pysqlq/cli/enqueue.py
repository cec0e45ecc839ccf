"""pysqlq enqueue."""

import json
from typing import Any

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shared import common_options, database_flag, duration, find_client
from pysqlq.client import parts_of
from pysqlq.codec import split_call
from pysqlq.errors import ArgumentError, PysqlqError, suggest
from pysqlq.values.plain import to_json
from pysqlq.values.records import BATCH_TASK


def _ids(_ctx: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> list[int] | None:
    try:
        return [int(part) for each in given for part in each.split(",")] or None
    except ValueError:
        raise click.BadParameter("must be ids of jobs, such as 41 or 41,42") from None


@click.command()
@common_options
@click.argument("task")
@click.argument("args_json", required=False)
@click.option("--queue")
@click.option("--priority", type=int, help="Lower runs first.")
@click.option("--wait", type=duration, metavar="DURATION")
@click.option("--run-at", metavar="TIME", help="Such as 2027-01-31T09:00:00Z.")
@click.option("--concurrency-key")
@click.option("--concurrency-limit", type=int)
@click.option("--unique-key")
@click.option("--max-attempts", type=int)
@click.option("--max-run-time", type=duration, metavar="DURATION")
@click.option("--meta", metavar="JSON")
@click.option(
    "--after", multiple=True, metavar="ID", callback=_ids, help="Wait for this job. Repeat it, or use commas, for more."
)
@click.option(
    "--when",
    type=click.Choice(["succeeded", "failed", "ended"]),
    help="Run if all of those jobs succeeded (the default), if one did not, or either way.",
)
@click.option("--batch", type=int, metavar="ID", help="Join this batch, which must not have ended.")
@click.option("--order-key", help="Jobs with this key run one at a time, in the order enqueued.")
@click.option(
    "--order-on-failure",
    type=click.Choice(["hold", "continue"]),
    help="Whether it holds its order key (the default) if it fails for good.",
)
@click.option("--debounce-key", help="Merge with this task's other jobs that have this key and have not started.")
@click.option("--max-wait", type=duration, metavar="DURATION", help="The longest that later enqueues may put it off.")
@click.option("--fair-key", help="Keys take turns within a queue and a priority.")
@click.option("--expires-in", type=duration, metavar="DURATION", help="Cancel it if it has not started by then.")
@click.option("--expires-at", metavar="TIME")
def enqueue(task: str, args_json: str | None, **flags: Any) -> None:
    """Enqueue one job, and print its id. ARGS_JSON is an object (by name) or an array (by position)."""
    uses_app = "PYSQLQ_APP" in click.get_current_context().meta or not database_flag()
    client = find_client(with_app=uses_app)
    options = {name: value for name, value in flags.items() if value is not None}
    try:
        if "meta" in options:
            options["meta"] = json.loads(options["meta"])
        to_json(options)
    except ValueError as error:
        raise PysqlqError(f"--meta must be JSON, and numbers must be finite: {error}") from None
    try:
        args, kwargs = split_call(json.loads(args_json or "[]"))
    except (ArgumentError, ValueError, RecursionError):
        raise PysqlqError("""the arguments must be a valid JSON array or object, such as '["world"]'""") from None
    registry = parts_of(client).registry
    if declared := registry.find(task):  # A declared task's options apply even before they have been published.
        declared.check_arguments(args, kwargs)
        options = declared.fixed_options(options)
        if declared.has_term_keys or declared.annotations.has_arguments:
            declared.add_term_keys(options, *declared.fitted(*registry.codec.decode_call(args_json or "[]")))
    elif uses_app and client.settings.app and task != BATCH_TASK:
        raise PysqlqError(
            f'the app has no task "{task}"{suggest(task, registry.by_name) or "."} '
            "To enqueue for another program's workers, give --database, which skips the app."
        )
    with parts_of(client).connections.store() as store:
        click.echo(job_id := store.enqueue(task, args_json, to_json(options)))
    # A user who may only enqueue can't write to the log, and has done nothing wrong.
    operator_of(client, warns=False).log(f'Enqueued "{task}" as job {job_id}', 1)
    if task == BATCH_TASK:  # It is empty, and would otherwise stay open until a worker happened to see that.
        parts_of(client).jobs.follow_up()
