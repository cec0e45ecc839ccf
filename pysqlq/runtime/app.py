"""Finds the application's Client."""

import functools
import importlib
import os
import sys
import traceback
from collections.abc import Iterable

from pysqlq.client import Client
from pysqlq.config.folders import current_folder
from pysqlq.errors import ConfigError
from pysqlq.execution.log_records import add_job_fields, keep_loggers_enabled
from pysqlq.execution.outcomes import headline

# The app may change folder as it is imported, so a process that imports it again must start where this one did.
STARTED_IN = current_folder()


def module_of(spec: str) -> str:
    return spec.removesuffix("()").partition(":")[0].removesuffix(".py").replace("/", ".")


def load_app(spec: str) -> Client:
    """spec is module:attribute, where the attribute is a Client or a function that returns one."""
    # The app may configure logging, and log, as it is imported.
    add_job_fields()
    keep_loggers_enabled()
    attribute = spec.removesuffix("()").partition(":")[2]
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        found: object = importlib.import_module(module_of(spec))
        found = functools.reduce(getattr, (attribute or "client").split("."), found)
        client = found() if callable(found) else found
    except (Exception, SystemExit) as error:
        raise ConfigError(f'the app "{spec}" can\'t be loaded: {_cause(error)}') from error
    if not isinstance(client, Client):
        raise ConfigError(f'the app "{spec}" gives a {type(client).__name__}, not a pysqlq Client')
    return client


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise ConfigError(f'"{module}", from the setting imports, can\'t be loaded: {_cause(error)}') from error


def _cause(error: BaseException) -> str:
    ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<")) and "importlib" not in frame.filename
    ]
    return headline(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else "")
