"""What every page needs of the request that it is serving."""

import logging
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import quote, urlencode

from flask import current_app, g, request

from pysqlq.client import Client, parts_of
from pysqlq.client.operator import Operator
from pysqlq.client.parts import Parts
from pysqlq.store import Store
from pysqlq.web.guards import login_of

log = logging.getLogger("pysqlq")

PAGE_SIZE = 50
SHARDS_PATH = "/shards/"


def client() -> Client:
    found: Client = g.shard.client if "shard" in g else current_app.extensions["pysqlq"]
    return found


def root() -> str:
    """The path under which all pages of this request's queue lie. It does not end in a slash, and is not quoted."""
    return request.script_root + (f"{SHARDS_PATH}{g.shard.name}" if g.get("shard") else "")


def parts() -> Parts:
    return parts_of(client())


def operator() -> Operator:
    address = request.remote_addr or "an unknown address"
    who = login_of(request) or address
    return Operator(parts(), who, f"dashboard from {address}", lambda text: log.warning("%s", text))


def open_store() -> AbstractContextManager[Store]:
    return parts().connections.store()


def this_page(**changes: Any) -> str:
    """The address of this page, with some of its query changed. None removes a part."""
    query = urlencode(
        [(name, value) for name, value in (request.args.to_dict() | changes).items() if value is not None]
    )
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")
