"""pysqlq jobs show."""

import dataclasses
from typing import Any

import click

from pysqlq.cli.shared import common_options, echo_json, find_client, json_option, shown
from pysqlq.client import parts_of
from pysqlq.readable import on_one_line
from pysqlq.runtime.log_formats import printable
from pysqlq.store import stored_json
from pysqlq.values.records import BATCH_TASK, Job, Progress, Relative, Step, fine_duration, share_done

_INDENT = 13
_BAR_WIDTH = 20
_VALUE_CHARACTERS = 100
_NOT_LISTED = ("error", "errors", "waits_on", "is_stopping", "is_orphaned", "progress")


@click.command()
@common_options
@click.argument("job_id", type=int)
@click.option(
    "--limit",
    type=click.IntRange(1, 1_000_000),
    default=20,
    show_default=True,
    help="The most parents, dependents, children and steps to list, of each.",
)
@json_option
def show(job_id: int, limit: int, as_json: bool) -> None:
    """Show a job, its steps, its errors, the jobs that it is tied to, and why it is waiting."""
    client = find_client()
    manager = parts_of(client).jobs
    job = client.get(job_id)
    related = manager.related(job.id, limit + 1)
    parents = [each for each in related if each.relation == "parent"]
    dependents = [each for each in related if each.relation == "dependent"]
    children = [each for each in related if each.relation == "child"]
    progress = client.progress(job_id) if job.task == BATCH_TASK else None
    terms = manager.terms(job.id)
    checkpoint, steps = manager.latest_steps(job.id, limit, None if as_json else _VALUE_CHARACTERS)
    has_more_steps = bool(steps) and steps[0].position > 1
    facts = dataclasses.asdict(job) | {
        "order": terms.order_key,
        "debounce": terms.debounce_key,
        "fair_key": terms.fair_key,
        "expires_at": terms.expires_at,
        "waiting": client.why_waiting(job),
        "batch": next((each.id for each in related if each.relation == "batch"), None),
        "child_of": next((each.id for each in related if each.relation == "spawner"), None),
        "when": parents[0].when if parents else None,
    }
    if as_json:
        gate = manager.gate(job.waits_on) if job.waits_on else None
        turn = manager.turn(job)
        holders = gate.holders if gate else [turn.job_id] if turn else []
        echo_json(
            facts
            | {"holders": holders, "skipped": job.skipped, "progress": progress or job.progress}
            | {"parents": list(map(_as_json, parents[:limit])), "more_parents": len(parents) > limit}
            | {"dependents": list(map(_as_json, dependents[:limit])), "more_dependents": len(dependents) > limit}
            | {"children": list(map(_as_json, children[:limit])), "more_children": len(children) > limit}
            | {"checkpoint": checkpoint and _step_as_json(checkpoint)}
            | {"steps": list(map(_step_as_json, steps)), "more_steps": has_more_steps}
        )
        return
    _echo_facts(job, facts)
    if terms.holds_key(job):
        _echo_line("holds", "The jobs behind it in its order wait until it is retried, cancelled or discarded.")
    _echo_relatives("after", parents, limit)
    _echo_relatives("dependents", dependents, limit)
    _echo_relatives("children", children, limit)
    if progress or job.progress is not None:
        _echo_line("progress", _counts(progress) if progress else _bar(job.progress) + on_one_line(job.progress))
    if checkpoint:
        _echo_line("checkpoint", f"{checkpoint.value} at {shown(checkpoint.stored_at)}")
    lines = ["There are earlier ones: raise --limit."] * has_more_steps + list(map(_step_line, steps))
    for position, line in enumerate(lines):
        _echo_line("" if position else "steps", line)
    _echo_errors(job)


def _step_as_json(step: Step) -> dict[str, Any]:
    return dataclasses.asdict(step) | {"value": stored_json(step.value)}


def _step_line(step: Step) -> str:
    until = f" until {shown(step.due_at)}" if step.due_at and (step.state == "waiting" or step.kind == "sleep") else ""
    state = f"{step.state}, " if step.value and step.state != "done" else ""
    return f'{step.position}. {step.kind} "{step.name}"{until}: {state}{step.value or step.state}'


def _as_json(job: Relative) -> dict[str, Any]:
    return {"id": job.id, "task": job.task, "state": job.state, "skipped": job.skipped, "when": job.when}


def _echo_line(label: str, value: object) -> None:
    click.echo(f"{label and label + ': ':<{_INDENT}}{shown(value)}")


def _echo_facts(job: Job, facts: dict[str, Any]) -> None:
    if job.skipped:
        facts = facts | {"state": "finished (skipped, since no job that it came after failed, or none of them ran)"}
    elif job.is_orphaned or job.is_stopping:
        facts = facts | {"state": f"claimed ({'its process is dead' if job.is_orphaned else 'asked to stop'})"}
    if job.run_time is not None:
        facts = facts | {"run_time": fine_duration(job.run_time)}
    for name, value in facts.items():
        if name not in _NOT_LISTED and value is not None and (value or name != "meta"):
            text = on_one_line(value) if name in ("args", "meta", "result") else value
            _echo_line(name.replace("_", " "), text)


def _echo_relatives(label: str, jobs: list[Relative], limit: int) -> None:
    for position, job in enumerate(jobs[:limit]):
        state = "skipped" if job.skipped else job.state or "unknown"
        condition = f", when={job.when}" if job.relation == "dependent" else ""
        _echo_line("" if position else label, f"{job.id} ({job.task or 'not kept'}) {state}{condition}")
    if len(jobs) > limit:
        _echo_line("", "There are more: raise --limit.")


def _bar(progress: Any) -> str:
    share = share_done(progress)
    return "" if share is None else f"[{'#' * int(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {int(share * 100 + 1e-9)}% "


def _counts(batch: Progress) -> str:
    return (
        f"{batch.finished:,} finished, {batch.failed:,} failed, {batch.cancelled:,} cancelled "
        f"and {batch.pending:,} pending, of {batch.total:,}"
    )


def _echo_errors(job: Job) -> None:
    for earlier in job.errors[:-1] if job.error else job.errors:
        click.echo(f"attempt {earlier.attempt} at {shown(earlier.at)}: {printable(earlier.error.splitlines()[0])}")
    if job.error:
        click.echo("error:".ljust(_INDENT) + printable(job.error.rstrip(), "\n  "))
