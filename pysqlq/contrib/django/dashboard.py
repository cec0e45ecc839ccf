"""The view that checks who asks for the dashboard, and passes the request on to it."""

import functools
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import global_settings, settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import NoReverseMatch, reverse
from django.utils.encoding import escape_uri_path
from django.views.decorators.csrf import csrf_exempt
from flask import Flask
from werkzeug.test import EnvironBuilder, run_wsgi_app

from pysqlq.contrib.django.shards import project_app
from pysqlq.web import create_app


@csrf_exempt  # The dashboard's forms carry a token of their own, which it checks along with their origin.
def dashboard(request: HttpRequest, page: str = "", **_from_the_mount: Any) -> HttpResponse:
    if not apps.is_installed("pysqlq.contrib.django"):
        raise ImproperlyConfigured('pysqlq\'s dashboard needs "pysqlq.contrib.django" in INSTALLED_APPS')
    user = getattr(request, "user", None)
    if user is None:
        raise ImproperlyConfigured("pysqlq's dashboard needs Django's AuthenticationMiddleware in MIDDLEWARE")
    if not user.is_authenticated:
        return redirect_to_login(request.get_full_path(), _login_url())
    if user.is_active and getattr(user, "is_staff", False):
        may_change = user.has_perm("pysqlq.change_dashboard")
        if may_change or user.has_perm("pysqlq.view_dashboard"):
            return _respond(_app(read_only=not may_change), _environ(request, page, user.get_username()))
    raise PermissionDenied("The dashboard is for staff who have the permission pysqlq.view_dashboard.")


def _login_url() -> str | None:
    """Many projects have no login page but the admin's. None stands for LOGIN_URL."""
    if settings.LOGIN_URL == global_settings.LOGIN_URL:
        with suppress(NoReverseMatch):
            return reverse("admin:login")
    return None


@functools.cache
def _app(*, read_only: bool) -> Flask:
    app = create_app(
        project_app(), authorize=lambda _request: True, read_only=read_only, leave_thread=connections.close_all
    )
    app.config["PROPAGATE_EXCEPTIONS"] = True  # Django reports them as it does the project's own.
    return app


def _environ(request: HttpRequest, page: str, login: object) -> dict[str, Any]:
    """It is built anew, since there is none under ASGI, and middleware may have read the body."""
    mount = escape_uri_path(request.path.removesuffix(page).rstrip("/"))
    replaced = ("host", "content-type", "content-length", "transfer-encoding")
    return EnvironBuilder(
        method=request.method or "GET",
        base_url=f"{request.scheme}://{request.get_host()}{mount}",
        path=escape_uri_path(f"/{page.lstrip('/')}"),
        query_string=request.GET.urlencode(),
        headers=[(name, value) for name, value in request.headers.items() if name.lower() not in replaced],
        content_type="application/x-www-form-urlencoded",
        data=request.POST.urlencode(),
        environ_overrides={"REMOTE_USER": str(login), "REMOTE_ADDR": request.META.get("REMOTE_ADDR")},
    ).get_environ()


def _respond(app: Flask, environ: dict[str, Any]) -> HttpResponse:
    """The app runs to its end on this thread, so it uses the request's connections, which Django then closes."""
    body, status, headers = run_wsgi_app(app, environ, buffered=True)
    # Django's test client follows only a redirect of Django's own class.
    response = HttpResponseRedirect(headers["Location"]) if "Location" in headers else HttpResponse()
    response.status_code, response.content = int(status.split()[0]), body
    for name, value in headers:
        if name.lower() == "set-cookie":
            response.cookies.load(value)
        elif name.lower() != "date":  # The server sends its own.
            response[name] = value
    return response
