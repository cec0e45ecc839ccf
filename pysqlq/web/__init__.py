"""The dashboard and /metrics, as a WSGI application."""

from pysqlq.web.app import create_app
from pysqlq.web.guards import is_loopback, loopback_only, password_required, token_required

__all__ = ["create_app", "is_loopback", "loopback_only", "password_required", "token_required"]
