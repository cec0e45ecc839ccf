"""pysqlq web."""

import os
import secrets
import socket

import click

from pysqlq.cli.shared import common_options, find_clients
from pysqlq.client import parts_of
from pysqlq.db.install.migrate import check_schema
from pysqlq.errors import ConfigError, import_extra
from pysqlq.runtime.logs import configure_logging


@click.command(epilog="Open the link that it prints, or set PYSQLQ_WEB_PASSWORD. Any address but loopback needs that.")
@common_options
@click.option("--host", envvar="PYSQLQ_WEB_HOST", default="127.0.0.1", show_default=True)
@click.option("--port", envvar="PYSQLQ_WEB_PORT", type=click.IntRange(0, 65535), default=8765, show_default=True)
@click.option("--read-only", envvar="PYSQLQ_WEB_READ_ONLY", is_flag=True, help="Allow no changes.")
def web(host: str, port: int, read_only: bool) -> None:
    """Serve the dashboard and /metrics."""
    dashboard, waitress = import_extra("pysqlq.web", "web"), import_extra("waitress", "web")
    password = os.environ.get("PYSQLQ_WEB_PASSWORD")
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not password and not dashboard.is_loopback(address[0]):
            raise ConfigError(f"other machines can reach {host}, so a password is needed: set PYSQLQ_WEB_PASSWORD")
        listener = socket.create_server(address[:2], family=family)
    except OSError as error:
        raise ConfigError(f"can't listen on {host}, port {port}: {error.strerror}") from None
    clients = find_clients()
    shards = {client.shard: client for client in clients if client.shard}
    if not shards:  # A shard that is down is shown as such.
        with parts_of(clients[0]).connections.pool.connection() as connection:
            check_schema(connection)
    configure_logging("web", clients[0].settings.log_format)
    token = secrets.token_urlsafe()
    authorize = dashboard.password_required(password) if password else dashboard.token_required(token)
    query = "" if password else f"?token={token}"
    name, bound_port = listener.getsockname()[:2]
    click.echo(f"The dashboard is at http://{f'[{name}]' if ':' in name else name}:{bound_port}/{query}")
    app = dashboard.create_app(shards or clients[0], authorize=authorize, read_only=read_only)
    waitress.serve(
        app, sockets=[listener], ident="pysqlq", max_request_body_size=app.config["MAX_CONTENT_LENGTH"], _quiet=True
    )
