"""pysqlq jobs."""

import itertools
import json
import sys
from collections.abc import Sequence
from typing import Any, Unpack

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shards import report, tell
from pysqlq.cli.shared import common_options, echo_table, find_client, json_option
from pysqlq.cli.show import show
from pysqlq.client import Client, parts_of
from pysqlq.client.managing.changing import APPLIES_TO, BulkChange, Changer, Operation
from pysqlq.client.managing.filters import Selection
from pysqlq.client.operator import Operator
from pysqlq.errors import PysqlqError
from pysqlq.readable import short_call
from pysqlq.values.records import BATCH_TASK, STATES, JobSummary, fine_duration

_SHORT_TEXT = 60


@click.group()
@common_options
def jobs() -> None:
    """List, inspect, retry, cancel, discard or signal jobs."""


def _named_values(_ctx: click.Context, _parameter: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, sign, value in (each.partition("=") for each in given):
        if not name or not sign:
            raise click.BadParameter("must be NAME=VALUE, such as user_id=42")
        if found.setdefault(name, value) != value:
            raise click.BadParameter("gives one argument two values, and a job must match every --arg")
    return found


def _filters(command: Any) -> Any:
    options = (
        click.option("--state", type=click.Choice(STATES)),
        click.option("--queue", metavar="NAME"),
        click.option("--task", metavar="NAME"),
        click.option("--error", help="The first line of its latest error has this text."),
        click.option("--error-class", metavar="NAME", help="That line has exactly this before its first colon."),
        click.option(
            "--arg",
            "args",
            metavar="NAME=VALUE",
            multiple=True,
            callback=_named_values,
            help="It has this argument, by name or by position. Repeatable.",
        ),
        click.option("--text", help="Its task, arguments or error have this text. A to Z match in either case."),
        click.option(
            "--since", metavar="WHEN", help="It last ended, started or was enqueued since then: 2h, or a time."
        ),
        click.option("--until", metavar="WHEN", help="It did so by then."),
        click.option("--batch", type=int, metavar="ID", help="It is a member of this batch."),
        click.option("--waits-on", metavar="LINE", help="It waits in this line, such as limit:KEY."),
    )
    for option in reversed(options):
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

    def read(client: Client) -> list[JobSummary]:
        matching = client.jobs(after_id=after, **filters)
        found = list(matching if everything else itertools.islice(matching, limit))
        if next(matching, None):
            more[client] = f"There are more: add --after {found[-1].id}, or --all."
        return found

    more: dict[Client, str] = {}
    report(read, _echo, as_json)
    for client, text in more.items():
        tell(client, text, err=True)


def _echo(found: list[JobSummary]) -> None:
    if found:
        header = ["ID", "TASK", "QUEUE", "STATE", "PRIORITY", "ATTEMPTS", "DUE", "RUN TIME", "ARGUMENTS", "ERROR"]
        echo_table(header, map(_row, found))
    else:
        click.echo("No job matches.")


def _row(job: JobSummary) -> tuple[object, ...]:
    state = job.state + (" (orphaned)" if job.is_orphaned else " (stopping)" if job.is_stopping else "")
    run_time = None if job.run_time is None else fine_duration(job.run_time)
    texts = (short_call(job.args_text or "", _SHORT_TEXT) or None, job.error and job.error[: 2 * _SHORT_TEXT])
    return (job.id, job.task, job.queue, state, job.priority, job.attempts, job.run_at, run_time, *texts)


jobs.add_command(show)


def _change_by_ids(operator: Operator, operation: Operation, past: str, ids: Sequence[int], given: Selection) -> None:
    manager = operator.parts.jobs
    before = [manager.get(job_id) for job_id in dict.fromkeys(ids)]
    unsuited = [job for job in before if job.state not in APPLIES_TO[operation]]
    # Four changes reach jobs in other states: a failed job that holds its order is cancelled, a batch is retried
    # before it ends, a cancellation is made final, and a wait for a signal or a join times out.
    unsuited = [job for job in unsuited if not (operation == "cancel" and manager.terms(job.id).holds_key(job))]
    open_batches = [
        job
        for job in unsuited
        if operation in ("retry", "restart") and (job.task, job.state) == (BATCH_TASK, "blocked")
    ]
    with_failures = [job for job in open_batches if manager.progress(job.id).failed]
    made_final = [job for job in unsuited if operation == "cancel" and (job.waits_on or "").startswith("retry:")]
    at_waits = {job.id: kind for job in unsuited if (kind := manager.wait_kind(job.id)) in ("signal", "join")}
    changed = operator.change(operation, ids, given)
    click.echo(f"{past} {changed} of {len(before)} jobs.")
    _echo_still_running(sum(job.state == "claimed" for job in before) if operation == "cancel" else 0)
    for job in made_final:
        click.echo(
            f"Job {job.id} was already cancelled, and now stays so even if a job that it comes after is retried."
        )
    for job in unsuited:
        if operation == "run_now" and (awaited := at_waits.get(job.id)):
            if manager.wait_kind(job.id) == awaited:
                raise PysqlqError(f"job {job.id} waits for a {awaited} with no timeout, so it was left alone")
            continue
        if job in with_failures:
            if not changed:
                raise PysqlqError(f"batch {job.id} is being cancelled, so it was left alone")
        elif job in open_batches:
            raise PysqlqError(f"batch {job.id} has not ended and has no failed member, so it was left alone")
        elif job not in made_final:
            raise PysqlqError(f"job {job.id} is {job.state}, so it was left alone")


def _restart_from(operator: Operator, step: str, ids: Sequence[int], given: Selection, *, is_whole: bool) -> None:
    if is_whole:
        raise PysqlqError("give --restart or --from-step, not both")
    named = [operator.parts.jobs.get(job_id) for job_id in dict.fromkeys(ids)]
    changed = operator.restart_from(step, ids, given)
    click.echo(f"Retried {changed}{f' of {len(named)}' if named else ''} jobs.")
    if changed < len(named):
        raise PysqlqError(
            f'the others had not failed or been cancelled, or had stored no step "{step}", so they were left alone'
        )


def _echo_still_running(count: int) -> None:
    if count:
        click.echo(f"{count} of them had started, and may go on for a while: a running job is only asked to stop.")


def _confirm_discard(changer: Changer, bulk: BulkChange) -> list[int]:
    """Asks again if other jobs have come to match while the question was open, as when they fail."""
    agreed: set[int] = set()
    while not agreed.issuperset(ids := changer.preview(bulk)[0]):
        click.confirm(f"Delete {len(ids)} jobs for good? (--yes skips this question)", abort=True, err=True)
        agreed, bulk = set(ids), bulk._replace(low_id=ids[0], high_id=ids[-1])
    return ids


def _add_change(name: Operation, past: str, summary: str) -> click.Command:
    @jobs.command(name.replace("_", "-"), help=f"{summary} Give ids, or filters, or --all.")
    @_filters
    @click.argument("ids", nargs=-1, type=int)
    @click.option("--all", is_flag=True, help="Every job that this can apply to.")
    @click.option("-y", "--yes", is_flag=True, help="Don't ask before deleting in bulk.")
    def change(
        ids: tuple[int, ...],
        yes: bool,
        restart: bool = False,
        from_step: str | None = None,
        **selection: Unpack[Selection],
    ) -> None:
        operation: Operation = "restart" if restart else name
        operator = operator_of(find_client())
        changer = operator.parts.changer
        if from_step is not None:
            _restart_from(operator, from_step, ids, selection, is_whole=restart)
            return
        if ids:
            _change_by_ids(operator, operation, past, ids, selection)
            return
        bulk = changer.select(operation, selection)
        agreed = _confirm_discard(changer, bulk) if operation == "discard" and not yes else None
        # Only the progress bar needs the count, which takes a pass of its own.
        expected = agreed or (changer.preview(bulk)[0] if sys.stderr.isatty() else [])
        with click.progressbar(length=len(expected), file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            changed = operator.apply(bulk, agreed, bar.update)
        click.echo(f"{past} {changed} jobs.")
        _echo_still_running(len(changer.still_running(bulk)))

    return change


@jobs.command()
@common_options
@click.argument("job_id", type=int)
@click.argument("name")
@click.argument("payload", default="null")
def signal(job_id: int, name: str, payload: str) -> None:
    """Send a signal to a job. The payload is JSON."""
    client = find_client()
    try:
        json.loads(payload)
    except ValueError:
        raise PysqlqError("""the payload must be JSON, so text needs its quotes, as in '"pro"'""") from None
    if client.get(job_id).state == "finished":
        raise PysqlqError(f"job {job_id} has finished, so it takes no signal")
    with parts_of(client).connections.store() as store:
        store.signal(job_id, name, payload)
    operator_of(client).log(f'Sent the signal "{name}" to job {job_id}', 1)
    parts_of(client).jobs.follow_up()
    click.echo(f"Sent the signal to job {job_id}.")


_add_change("retry", "Retried", "Run failed or cancelled jobs again.").params.extend(
    [
        click.Option(["--restart"], is_flag=True, help="Forget their steps, checkpoints and signals first."),
        click.Option(["--from-step"], metavar="NAME", help="Forget this step and the later ones first."),
    ]
)
_add_change("cancel", "Cancelled", "Cancel waiting or running jobs, and keep their records.")
_add_change("discard", "Discarded", "Delete jobs that are not running.")
_add_change("run_now", "Brought forward", "Run scheduled jobs without waiting for their time.")
