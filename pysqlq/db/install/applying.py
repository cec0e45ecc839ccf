"""Follows plan after plan until nothing is left to change."""

import logging
from collections.abc import Callable

from pysqlq.db.install.check import check_later_release, refuse_unfinished_copy, refuse_unfit_server
from pysqlq.db.install.plan import Change, Plan, in_short, next_plan
from pysqlq.db.install.survey import Survey
from pysqlq.db.link import Link
from pysqlq.errors import SchemaError

log = logging.getLogger("pysqlq")


def surveyed_plan(survey: Survey) -> Plan:
    """A later release's install is left as it is."""
    refuse_unfinished_copy(survey.ledger)
    if survey.is_from_later_release:
        check_later_release(survey)
        return Plan()
    return next_plan(survey)


def apply_plans(
    make_plan: Callable[[], Plan], apply: Callable[[Change], None], applied: set[Change], tell: Callable[[str], None]
) -> None:
    """Adds each change to `applied`, which outlasts a lock timeout."""
    while (plan := make_plan()).changes:
        if applied.issuperset(plan.changes):
            raise SchemaError(
                f"migrate could not {plan.changes[-1].purpose}: {in_short(plan.notes) or 'it had no effect'}"
            )
        if plan.notes:
            tell(f"Mending: {in_short(plan.notes)}.")
        for change in plan.changes:
            apply(change)
            applied.add(change)


def install_in_transaction(link: Link, *, only_if_new: bool = False, tell: Callable[[str], None] = log.warning) -> int:
    """A whole migration on SQLite, where it can be one transaction, or a part of the application's."""
    refuse_unfit_server(link)
    applied: set[Change] = set()
    with link.atomic():
        if not (only_if_new and Survey(link).has_tables):
            apply_plans(
                lambda: surveyed_plan(Survey(link)), lambda change: link.run_script(change.script), applied, tell
            )
    return len(applied)
