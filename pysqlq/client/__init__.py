"""The application's one object, and the parts that do its work. Only `Client` and `TaskSet` are public."""

from pysqlq.client.client import Client, client_with, parts_of
from pysqlq.client.task_set import TaskSet

__all__ = ["Client", "TaskSet", "client_with", "parts_of"]
