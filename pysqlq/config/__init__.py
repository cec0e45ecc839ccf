"""Settings: what they are, and how they are read from files."""

from pysqlq.config.files import load_settings
from pysqlq.config.settings import DispatcherSettings, RecurringEntry, Settings, WorkerSettings

__all__ = ["DispatcherSettings", "RecurringEntry", "Settings", "WorkerSettings", "load_settings"]
