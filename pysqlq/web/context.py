"""What every page needs of the request that it is serving."""

from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import quote, urlencode

from flask import current_app, request

from pysqlq.client import Client, parts_of
from pysqlq.client.parts import Parts
from pysqlq.store import Store

PAGE_SIZE = 50


def client() -> Client:
    found: Client = current_app.extensions["pysqlq"]
    return found


def parts() -> Parts:
    return parts_of(client())


def open_store() -> AbstractContextManager[Store]:
    return parts().connections.store()


def this_page(**changes: Any) -> str:
    """The address of this page, with some of its query changed. None removes a part."""
    query = urlencode(
        [(name, value) for name, value in (request.args.to_dict() | changes).items() if value is not None]
    )
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")
