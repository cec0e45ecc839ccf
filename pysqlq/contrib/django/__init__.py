"""The Django app: a client that lives in the project's database, and a backend for django.tasks."""

from typing import TYPE_CHECKING, Any

from pysqlq.contrib.django.declaring import rules
from pysqlq.contrib.django.discovery import worker_client
from pysqlq.contrib.django.queue import client
from pysqlq.contrib.django.shards import clients

if TYPE_CHECKING:
    from pysqlq.contrib.django.backend import Backend
else:

    def __getattr__(name: str) -> Any:
        """The backend is imported only when it is asked for, as all the rest works without django.tasks."""
        if name != "Backend":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from pysqlq.contrib.django.backend import Backend

        return Backend


__all__ = ["Backend", "client", "clients", "rules", "worker_client"]
