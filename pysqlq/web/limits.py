"""The page of limits, and the forms that set and unset overrides."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pysqlq.config.values import checked, seconds
from pysqlq.errors import DatabaseError, PysqlqError, Refused
from pysqlq.values.overrides import STOP_GATE, THROTTLE_GATE, Kind, gates_over
from pysqlq.values.records import MAX_ID
from pysqlq.web.context import PAGE_SIZE, open_store, operator
from pysqlq.web.forms import act_once, way_back

blueprint = Blueprint("limits", __name__)

_ANY_KIND = "<any(limit, rate, throttle):kind>"


@blueprint.get("/limits")
def limits() -> str:
    sought = request.args.get("find", "")[:1000]
    names = [prefix + sought for prefix in ("limit:", "rate:", STOP_GATE, THROTTLE_GATE)] if sought else None
    after_id = min(max(request.args.get("after", 0, type=int), 0), MAX_ID)
    with open_store() as store:
        gates, turns, groups = store.survey_gates(), store.list_turns(), store.list_groups()
        overrides = store.list_overrides(names, after_id, PAGE_SIZE + 1)
    waiters: Counter[int] = Counter()
    for gate in gates:
        if gate.override:
            waiters[gate.override.id] += gate.waiters
    return render_template(
        "limits.html",
        gates=[(gate, _subject(gate.name, groups)) for gate in gates],
        turns=turns,
        overrides=overrides[:PAGE_SIZE],
        has_more=len(overrides) > PAGE_SIZE,
        waiters=waiters,
        sought=sought,
        after_id=after_id,
    )


class _Subject(NamedTuple):
    kind: str
    name: str
    key: str | None = None
    can_be_set: bool = True


def _subject(gate: str, groups: Mapping[str, bool]) -> _Subject:
    """What to fill the gate's form with. Only the groups can tell which of its slashes comes before the key."""
    for kind, prefix in (("throttle", THROTTLE_GATE), ("limit", STOP_GATE)):
        if gate.startswith(prefix):
            return _Subject(kind, gate.removeprefix(prefix))
    kind, _, name = gate.partition(":")
    if group := next((each for each in gates_over(gate)[1:] if groups.get(each)), None):
        return _Subject(kind, group.partition(":")[2], gate[len(group) + 1 :])
    return _Subject(kind, name, can_be_set=gate in groups)


@blueprint.route(f"/overrides/{_ANY_KIND}", methods=["GET", "POST"])
def set_override(kind: Kind) -> ResponseReturnValue:
    given, back = request.args.to_dict() | request.form.to_dict(), way_back(url_for("limits.limits"))

    def set_it() -> str:
        name, n = given.get("name", ""), given.get("n", "").strip()
        # An empty box means every key, so the empty key comes in the address.
        key = (request.form["key"] or None) if "key" in request.form else request.args.get("key")
        if not (n.isascii() and n.isdigit() and len(n) < 20):
            raise PysqlqError("the number of jobs must be a whole number from 0")
        per, lasts = _seconds("the window", given.get("per")), _seconds("the duration", given.get("for"))
        return f"{operator().override(kind, name, int(n), key, per, lasts)}."

    problem = None
    if request.method == "POST":
        try:
            return act_once(set_it, back)
        except PysqlqError as error:  # The form comes back as it was filled in.
            if isinstance(error, DatabaseError) and not isinstance(error, Refused):
                raise
            problem = str(error)
    return render_template("override.html", kind=kind, given=given, back=back, problem=problem), 400 if problem else 200


def _seconds(label: str, text: str | None) -> float | None:
    return checked(label, seconds(0.001), text.strip()) if text and text.strip() else None


@blueprint.post(f"/overrides/{_ANY_KIND}/unset")
def unset_override(kind: Kind) -> ResponseReturnValue:
    name, key = request.args.get("name", ""), request.args.get("key")

    def unset() -> str:
        # From a stale page, lifting a task's stop again would unset its group's limit.
        if (shown := request.args.get("id", type=int)) and _subject_of_override(shown) != (kind, name, key):
            return "That override had already ended or been replaced, so nothing was changed."
        return f"{operator().override(kind, name, None, key)}."

    return act_once(unset, way_back(url_for("limits.limits")))


def _subject_of_override(override_id: int) -> tuple[str, str, str | None] | None:
    """SQLite may give the id of an override that has gone to a new one, so the id alone proves nothing."""
    with open_store() as store:
        found = store.list_overrides(None, min(max(override_id, 1), MAX_ID) - 1, 1)
    return next(((each.kind, each.name, each.key) for each in found if each.id == override_id), None)
