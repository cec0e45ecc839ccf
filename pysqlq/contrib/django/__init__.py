"""The Django app: a backend for django.tasks, and a client that lives in the project's database."""

from pysqlq.contrib.django.backend import Backend, worker_client
from pysqlq.contrib.django.declaring import rules
from pysqlq.contrib.django.queue import client

__all__ = ["Backend", "client", "rules", "worker_client"]
