"""Recognises the recurring entries by which Solid Queue tidies its own tables, since pysqlq needs none of them."""

import re
from typing import Any

_CLEARS = "the dispatcher clears finished jobs; set clear_finished_jobs_after to choose how long they are kept"
_MAINTAINS = "pysqlq does this upkeep by itself"
# The calls are matched without their arguments.
_CHORES = {
    r"(Job|Batch)\.clear_finished\w*": _CLEARS,
    r"(Job|Batch)(\.\w+)*\.(finished|clearable)(\.\w+)*\.(delete|destroy)_all": _CLEARS,
    r"RecurringExecution\.(clear_in_batches|clearable(\.\w+)*\.(delete|destroy)_all)": _MAINTAINS,
    r"Process\.(prune|prunable(\.\w+)*\.(delete|destroy)_all)": _MAINTAINS,
    r"Semaphore\.expired(\.\w+)*\.(delete|destroy)_all": _MAINTAINS,
    r"BlockedExecution\.unblock|ScheduledExecution\.dispatch_next_batch|Batch\.sweep_stalled": _MAINTAINS,
    r"ClaimedExecution\.orphaned\.(release_all|fail_all_with)": _MAINTAINS,
}
_STATEMENT = re.compile(r"(?:::)?SolidQueue::([\w.]+)!?(?: +(?:\w+:|:\w+ *=>|(?:if|unless)\b).*)?")
_FINISHED_ONLY = re.compile(
    r"""\.where\(\s*(?:["']finished_at\s*(?:<|IS\sNOT\sNULL)|finished_at:(?!\s*nil))|\.where\.not\(\s*finished_at:\s*nil""",
    re.IGNORECASE,
)


def why_needless(entry: Any) -> str | None:
    """The end of a note, if the entry does nothing but such housekeeping."""
    if not isinstance(entry, dict):
        return None
    task, command = str(entry.get("task") or "").removeprefix("::"), entry.get("command")
    if task == "SolidQueue::RecurringJob" and not command and entry.get("args"):
        command = entry["args"][0] if isinstance(entry["args"], list) else None
    if not isinstance(command, str) or (task and not task.startswith("SolidQueue::")):
        return None
    reasons = [_reason(statement) for statement in _statements(command)]
    return reasons[0] if reasons and all(reasons) else None


def _statements(command: str) -> list[str]:
    command = _FINISHED_ONLY.sub(lambda condition: f".finished{condition[0]}", command)
    count = 1
    while count:
        command, count = re.subn(r"\([^()]*\)", "", command)
    command = re.sub(r"\s+(?=\.)|(?<=,)\s+", "", re.sub(r"#.*", "", command))
    return [statement.strip() for statement in re.split(r"[;\n]|&&|\|\||\band\b", command) if statement.strip()]


def _reason(statement: str) -> str | None:
    call = _STATEMENT.fullmatch(statement)
    return next((why for chore, why in _CHORES.items() if call and re.fullmatch(chore, call[1])), None)
