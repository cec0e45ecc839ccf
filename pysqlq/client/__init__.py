"""The application's one object, and the parts that do its work. Only `Client` is public."""

from pysqlq.client.client import Client, client_with, parts_of

__all__ = ["Client", "client_with", "parts_of"]
