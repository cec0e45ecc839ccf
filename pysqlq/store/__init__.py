"""One method for each SQL operation."""

from pysqlq.store.listings import batch_name, stored_json
from pysqlq.store.operations import Store

__all__ = ["Store", "batch_name", "stored_json"]
