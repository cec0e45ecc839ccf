"""What every page needs of the request that it is serving."""

from contextlib import AbstractContextManager
from typing import Any

from flask import current_app, request, url_for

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
    query: dict[str, Any] = {name: values for name, values in request.args.lists() if not name.startswith("_")}
    query.pop("endpoint", None)  # That name, and those with an underscore, would be taken for url_for's own.
    return url_for(request.endpoint or "pages.overview", **(query | changes | (request.view_args or {})))
