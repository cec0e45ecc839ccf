"""@rules, and the options and signature that a Django task is declared with."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack

from pysqlq.contrib.django.queue import queue_connections
from pysqlq.errors import ConfigError
from pysqlq.tasks.decorated import callers_signature
from pysqlq.tasks.options import TaskOptions, check_task_options
from pysqlq.tasks.signatures import signature_of

F = TypeVar("F", bound=Callable[..., Any])


def rules(*misplaced: None, **options: Unpack[TaskOptions]) -> Callable[[F], F]:
    """Gives a Django task pysqlq's options, such as limit and max_attempts. It goes below @task."""
    if misplaced:
        raise ConfigError("@rules takes options by name, as in @rules(max_attempts=5)")

    def decorate(function: F) -> F:
        if not inspect.isfunction(function):
            raise ConfigError("@rules goes below @task, next to the function")
        name = f"{function.__module__}.{function.__qualname__}"
        if "name" in options:
            raise ConfigError(
                f'task "{name}": @rules takes no name, as Django names a task after its function; '
                "to run jobs that are stored under another name, give aliases=[...]"
            )
        earlier = rules_of(function)
        for option in earlier.keys() & options.keys():
            raise ConfigError(f'task "{name}": @rules gives {option} twice')
        # A task of another backend is declared only when it is first needed, which is too late to hear of a mistake.
        check_task_options(name, {**earlier, **options})
        function.__dict__["pysqlq_rules"] = {**earlier, **options}
        return function

    return decorate


def rules_of(function: Callable[..., Any]) -> Mapping[str, Any]:
    return getattr(function, "pysqlq_rules", {})


def options_of(task: Any) -> dict[str, Any]:
    options = dict(rules_of(task.func))
    queue = None if task.queue_name == "default" else task.queue_name
    # Django runs a higher priority first, and the queue a lower one.
    for option, given in (("queue", queue), ("priority", -int(task.priority) or None)):
        if options.get(option) is None:
            options[option] = given
        elif given not in (None, options[option]):
            raise ConfigError(f'task "{task.module_path}": give the {option} to @task or to @rules, not to both')
    options["queue"] = options["queue"] or task.queue_name
    # A Django task is not written to expect a retry, so it gets one only when the project asks.
    if not options.keys() & {"retry_in", "retry_on"} and "max_attempts" not in queue_connections.settings_in_code:
        options.setdefault("max_attempts", 1)
    return options | {"name": task.module_path}


def signature_for(task: Any) -> inspect.Signature:
    """What enqueue takes. It has no annotations, as Django converts nothing by them."""
    if hasattr(task.func, "__wrapped__") and not rules_of(task.func):
        # A decorator may supply arguments or take some of its own, and no rule needs to know their names.
        return signature_of(lambda *args, **kwargs: None)
    parameters = list(callers_signature(task.func).parameters.values())[task.takes_context :]
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
