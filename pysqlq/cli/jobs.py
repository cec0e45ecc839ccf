"""pysqlq enqueue, and pysqlq jobs."""

import dataclasses
import itertools
import json
import sys
from typing import Any, Unpack

import click

from pysqlq.cli.shared import common_options, echo_json, echo_table, find_client, json_option, shown
from pysqlq.client import parts_of
from pysqlq.client.managing import APPLIES_TO, BulkChange, JobManager, Operation, Selection
from pysqlq.codec import split_call, to_json
from pysqlq.errors import ArgumentError, PysqlqError, suggest
from pysqlq.records import STATES
from pysqlq.runtime.logs import printable


@click.command()
@common_options
@click.argument("task")
@click.argument("args_json", required=False)
@click.option("--queue")
@click.option("--priority", type=int, help="Lower runs first.")
@click.option("--wait", type=float, metavar="SECONDS")
@click.option("--run-at", metavar="TIME", help="Such as 2027-01-31T09:00:00Z.")
@click.option("--concurrency-key")
@click.option("--concurrency-limit", type=int)
@click.option("--unique-key")
@click.option("--max-attempts", type=int)
@click.option("--max-run-time", type=float, metavar="SECONDS")
@click.option("--meta", metavar="JSON")
def enqueue(task: str, args_json: str | None, **flags: Any) -> None:
    """Enqueue one job, and print its id. ARGS_JSON is an object (by name) or an array (by position)."""
    client = find_client()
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
    tasks = parts_of(client).registry.tasks
    if declared := tasks.get(task):  # A declared task's options apply even before they have been published.
        declared.check_arguments(args, kwargs)
        options = declared.fixed_options(options)
    elif tasks:
        click.echo(printable(f'Warning: the app has no task "{task}"{suggest(task, tasks)}'), err=True)
    with parts_of(client).connections.store() as store:
        click.echo(store.enqueue(task, args_json, to_json(options)))


@click.group()
@common_options
def jobs() -> None:
    """List, inspect, retry, cancel or discard jobs."""


def _filters(command: Any) -> Any:
    for option in (click.option("--task"), click.option("--queue"), click.option("--state", type=click.Choice(STATES))):
        command = option(command)
    return common_options(command)


@jobs.command("list")
@_filters
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@click.option("--after", type=click.IntRange(0), default=0, metavar="ID", help="Start after this job.")
@click.option("--all", "everything", is_flag=True, help="Ignore --limit.")
@json_option
def list_jobs(limit: int, after: int, everything: bool, as_json: bool, **filters: Any) -> None:
    """List jobs, oldest first."""
    matching = find_client().jobs(after_id=after, **filters)
    found = list(matching if everything else itertools.islice(matching, limit))
    if as_json:
        echo_json(found)
    elif found:
        echo_table(["ID", "TASK", "QUEUE", "STATE", "PRIORITY", "ATTEMPTS", "DUE"], map(dataclasses.astuple, found))
    else:
        click.echo("No job matches.")
    if next(matching, None):
        click.echo(f"There are more: add --after {found[-1].id}, or --all.", err=True)


@jobs.command()
@common_options
@click.argument("job_id", type=int)
@json_option
def show(job_id: int, as_json: bool) -> None:
    """Show a job, its errors, and why it is waiting."""
    client = find_client()
    job = client.get(job_id)
    gate = parts_of(client).jobs.gate(job.waits_on) if job.waits_on else None
    facts = dataclasses.asdict(job) | {"waiting": client.why_waiting(job), "holders": gate.holders if gate else []}
    if as_json:
        echo_json(facts)
        return
    for name, value in facts.items():
        if name not in ("error", "errors", "waits_on", "holders") and value is not None and (value or name != "meta"):
            text = json.dumps(value, ensure_ascii=False) if name in ("args", "meta", "result") else value
            click.echo(f"{name.replace('_', ' ') + ':':<13}{shown(text)}")
    for earlier in job.errors[:-1] if job.error else job.errors:
        click.echo(f"attempt {earlier.attempt} at {shown(earlier.at)}: {printable(earlier.error.splitlines()[0])}")
    if job.error:
        click.echo("error:       " + printable(job.error.rstrip(), "\n  "))


def _confirm_discard(manager: JobManager, bulk: BulkChange) -> tuple[int, BulkChange]:
    """Asks again if more jobs have come to match while the question was open, as when others fail."""
    agreed = 0
    while True:
        count, bulk = manager.preview(bulk)
        if count <= agreed:
            return count, bulk
        click.confirm(f"Delete {count} jobs for good? (--yes skips this question)", abort=True, err=True)
        agreed = count


def _add_change(operation: Operation, past: str, summary: str) -> None:
    @jobs.command(
        operation.replace("_", "-"), help=f"{summary} Give ids, or any of --state, --queue and --task, or --all."
    )
    @_filters
    @click.argument("ids", nargs=-1, type=int)
    @click.option("--all", is_flag=True, help="Every job that this can apply to.")
    @click.option("-y", "--yes", is_flag=True, help="Don't ask before deleting in bulk.")
    def change(ids: tuple[int, ...], yes: bool, **selection: Unpack[Selection]) -> None:
        client = find_client()
        manager = parts_of(client).jobs
        if ids:
            before = [client.get(job_id) for job_id in ids]
            click.echo(f"{past} {manager.change(operation, ids, selection)} of {len(set(ids))} jobs.")
            for job in before:
                if job.state not in APPLIES_TO[operation]:
                    raise PysqlqError(f"job {job.id} is {job.state}, so it was left alone")
            return
        bulk, expected = manager.select(operation, selection), 0
        if operation == "discard" and not yes:
            expected, bulk = _confirm_discard(manager, bulk)
        elif sys.stderr.isatty():  # Only the progress bar needs the count, which takes a pass of its own.
            expected, _ = manager.preview(bulk)
        with click.progressbar(length=expected, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            changed = manager.apply(bulk, bar.update)
        click.echo(f"{past} {changed} jobs.")


_add_change("retry", "Retried", "Run failed or cancelled jobs again.")
_add_change("cancel", "Cancelled", "Cancel waiting or running jobs, and keep their records.")
_add_change("discard", "Discarded", "Delete jobs that are not running.")
_add_change("run_now", "Brought forward", "Run scheduled jobs without waiting for their time.")
