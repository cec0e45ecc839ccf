"""What all forms share: acting once, going back to the page that they were on, and saying there what happened."""

import hashlib
import re
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote, unquote

from flask import Flask, Response, g, redirect, request
from werkzeug.wrappers import Response as AnyResponse

from pysqlq.errors import DatabaseError
from pysqlq.web.context import open_store, root

_COOKIE = "pysqlq_banner"
_WAIT_FOR_FIRST = 20.0
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_STEP_UP = re.compile(r"[^?#]*[/\\](\.|%2e){2}([/\\?#]|$)", re.IGNORECASE)  # A browser reads each of these as "/../".
ASKED_TO_STOP = "asked to stop"


def way_back(default: str) -> str:
    """The page that the request names, if it is one of this dashboard's, and of this shard's."""
    given = request.values.get("back", "")
    is_ours = _LOCAL_PATH.fullmatch(given) and given.startswith(f"{quote(root())}/") and not _STEP_UP.match(given)
    return given if is_ours else default


def act_once(action: Callable[[], str], then: str) -> AnyResponse:
    """The action returns a sentence for the banner. A form that comes again gets the same one, and does nothing."""
    nonce = request.form.get("nonce")
    key = hashlib.sha256(f"{nonce} {request.full_path}".encode(errors="replace")).hexdigest()
    banner = _first_or_repeat(key, action) if nonce else action()
    response = redirect(then, 303)
    path = root() or "/"
    response.set_cookie(
        _COOKIE, quote(banner[:400]), 60, path=path, httponly=True, samesite="Lax", secure=request.is_secure
    )
    return response


def _first_or_repeat(key: str, action: Callable[[], str]) -> str:
    uses, banner = _use(key)
    if uses == 1:
        banner = "That failed, and may have been done in part."
        try:
            banner = action()
        finally:
            with suppress(DatabaseError):  # What the action did, or why it failed, matters more.
                _use(key, banner)
        return banner
    deadline = time.monotonic() + _WAIT_FOR_FIRST
    while banner is None and time.monotonic() < deadline:
        time.sleep(0.1)
        banner = _use(key)[1]
    return f"{banner or 'That is still being done.'} The form was sent again, which changed nothing more."


def _use(key: str, banner: str | None = None) -> tuple[int, str | None]:
    with open_store() as store:
        return store.use_form(key, banner)


def install(app: Flask) -> None:
    @app.before_request
    def take_banner() -> None:
        # A refresh in another tab must not use it up.
        if (
            request.method == "GET"
            and request.endpoint not in (None, "static", "metrics", "all_shards")
            and "X-Refresh" not in request.headers
        ):
            g.banner = unquote(request.cookies.get(_COOKIE, ""))

    @app.after_request
    def forget_banner(response: Response) -> Response:
        if g.get("banner") and not response.location:
            response.delete_cookie(_COOKIE, path=root() or "/")
        return response
