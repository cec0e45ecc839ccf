"""One method for each SQL operation."""

from pysqlq.store.listings import stored_json
from pysqlq.store.operations import Store

__all__ = ["Store", "stored_json"]
