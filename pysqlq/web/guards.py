"""Who may see and change what, and the headers that keep browsers to that."""

import hmac
import ipaddress
import secrets
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Request, Response, abort, g, redirect, request
from werkzeug.wrappers import Response as AnyResponse

from pysqlq.errors import ConfigError

Authorize = Callable[[Request], bool | AnyResponse]

_COOKIE = "pysqlq_token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _plain(text: str, status: int, **headers: str) -> Response:
    return Response(f"{text}\n", status, headers, mimetype="text/plain")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def loopback_only(request: Request) -> bool | AnyResponse:
    """Another site can point its own name at 127.0.0.1, but its pages then send that name as Host."""
    host = request.headers.get("Host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return (is_loopback(name.lower()) and is_loopback(request.remote_addr)) or _plain(
        "Without a password, the dashboard answers only as localhost.", 403
    )


def token_required(token: str) -> Authorize:
    """Loopback also lets in other local users and a proxy's visitors, so all but /metrics needs the token too."""

    def authorize(request: Request) -> bool | AnyResponse:
        answer = loopback_only(request)
        if answer is not True or request.path == "/metrics":
            return answer
        # A host's ports share their cookies. The port is the one that the browser sees, which a tunnel changes.
        port = request.host.rpartition(":")[2]
        cookie = f"pysqlq_access_{port if port.isascii() and port.isdigit() else 'default'}"
        if not any(_same(given, token) for given in (request.args.get("token", ""), request.cookies.get(cookie, ""))):
            return _plain("Open the link that `pysqlq web` printed when it started.", 403)
        if "token" not in request.args:
            return True
        query = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != "token"])
        response = redirect(quote(request.script_root + request.path) + (f"?{query}" if query else ""), 303)
        response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    return authorize


def password_required(password: str) -> Authorize:
    """HTTP basic authentication with any user name, or the password as a bearer token."""
    if not password:
        raise ConfigError("the dashboard's password is empty, which would let everyone in")

    def authorize(request: Request) -> bool | AnyResponse:
        # Werkzeug reads a token with an equals sign in it as a list of parameters.
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        basic = request.authorization and request.authorization.get("password")
        given = (
            token.strip().encode("latin-1", "replace").decode(errors="replace") if scheme.lower() == "bearer" else basic
        )
        return _same(given or "", password) or _plain(
            "A password is needed.", 401, **{"WWW-Authenticate": 'Basic realm="pysqlq", charset="UTF-8"'}
        )

    return authorize


def login_of(request: Request) -> str | None:
    if name := request.remote_user:
        with suppress(UnicodeError):  # A WSGI server passes on bytes as Latin-1.
            return name.encode("latin-1").decode()
        return name
    basic = request.authorization
    # Some clients send a secret as the user name, with no password or with the same again.
    if basic and basic.type == "basic" and basic.password and basic.password != basic.username:
        return basic.username
    return None


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


def _comes_from_our_page() -> bool:
    """The token alone is not enough: cookies are shared by every port of a host."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    same_origin = site == "same-origin" if site else origin is None or urlsplit(origin).netloc == request.host
    cookie = request.cookies.get(_COOKIE)
    return same_origin and bool(cookie) and _same(cookie or "", request.form.get("token", ""))


def install(app: Flask, authorize: Authorize | None, read_only: bool) -> None:
    @app.before_request
    def guard() -> AnyResponse | None:
        if authorize is None:
            return _plain("Nothing is served until create_app() is given an authorize callback.", 403)
        answer = authorize(request)
        # Being truthy is not enough, as a coroutine or a function that was never called must let nobody in.
        if answer is not True:
            return answer if isinstance(answer, AnyResponse) else _plain("You may not see this.", 403)
        g.token = request.cookies.get(_COOKIE) or secrets.token_urlsafe()
        g.nonce = secrets.token_urlsafe(12)  # It tells this page's forms from the same ones on another.
        if any("\0" in value for value in request.values.values()):
            abort(400, "Text can't contain a NUL character.")
        if request.method not in ("GET", "HEAD"):
            if read_only:
                abort(403, "This dashboard is read-only.")
            if not _comes_from_our_page():
                abort(403, "That request did not come from this dashboard. Reload the page and try again.")
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        if "token" in g and not request.cookies.get(_COOKIE) and response.mimetype == "text/html":
            path = request.script_root or "/"
            response.set_cookie(_COOKIE, g.token, path=path, httponly=True, samesite="Lax", secure=request.is_secure)
        return response
