"""What is declared about a task, and the jobs that follow from it."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pysqlq.errors import ArgumentError, ConfigError, EnqueueError, UnfitArguments, suggest
from pysqlq.tasks.decorated import callers_signature
from pysqlq.tasks.hooks import Hooks
from pysqlq.tasks.key_rules import key_rule
from pysqlq.tasks.keys import storable_key
from pysqlq.tasks.limits import Limit, Rate
from pysqlq.tasks.options import PLACEMENT, check_task_options, overlaid, require_client, to_sql_options
from pysqlq.tasks.pending import PendingJob, Producer
from pysqlq.tasks.signatures import position_of, positions_in, require_parameters, signature_of
from pysqlq.tasks.terms import split_terms
from pysqlq.tasks.typed import Annotations, Call


class Definition:
    """All that is known about a task, whatever its function's type."""

    def __init__(self, producer: Producer, function: Callable[..., Any], name: str, options: Mapping[str, Any]) -> None:
        self.producer = producer
        self.function = function
        self.options = check_task_options(name, {**options, "name": name})
        self.name: str = self.options["name"]
        self.names = tuple(dict.fromkeys((self.name, *self.options.get("aliases", ()))))
        self.hooks = Hooks()
        self.set_hooks = Hooks()  # A task of a set has that set's here.
        self.is_async = inspect.iscoroutinefunction(function)
        self.signature = callers_signature(function)
        self.limit: Limit | None = self.options.get("limit")
        self.rate: Rate | None = self.options.get("rate")
        self.max_run_time: float | None = self.options.get("max_run_time")
        self._terms, self._term_keys = split_terms(self.name, self.options)
        self.placement = {key: self.options[key] for key in PLACEMENT if key in self.options} | self._terms
        # A dataclass task's methods give these.
        self.own_options: Callable[[object, Sequence[Any], Mapping[str, Any]], dict[str, Any]] | None = None
        self._position_of = functools.cache(lambda name: position_of(name, self.signature))
        self._fitting_shapes: set[tuple[Any, ...]] = set()
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ConfigError(f'task "{name}" is a generator, so calling it would run nothing')
        parameters = self.signature.parameters
        # Text that names a parameter means that argument, and any other text is the key itself.
        is_named = isinstance(unique_key := self.placement.get("unique_key"), str) and unique_key in parameters
        self.unique_argument: str | None = self.placement.pop("unique_key") if is_named else None
        takes_any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        sources = {f"the {gate}'s key": rule.key for gate, rule in (("limit", self.limit), ("rate", self.rate)) if rule}
        sources |= {option: computed.source for option, computed in self._term_keys.items()}
        for key in sources.values():
            if isinstance(key, str) and key not in parameters and not takes_any_name:
                raise ConfigError(f'task "{name}" has no argument "{key}" to key by{suggest(key, parameters)}')
        if all(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters.values()):
            for option, compute in (sources | self.placement).items():
                if inspect.isfunction(compute) and _named_arguments(compute, parameters) is None:
                    require_parameters(f'task "{name}": {option}', compute, *parameters)

    @functools.cached_property
    def annotations(self) -> Annotations:
        """They are read on first use, when the classes that they name have all been defined."""
        return Annotations(self.name, self.function, self.signature, self.producer.codec)

    def fitted(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Call:
        """Stored arguments as the function takes them. Raises UnfitArguments."""
        self.check_arguments(args, kwargs)
        return self.annotations.load_call(args, kwargs) if self.annotations.has_arguments else (args, kwargs)

    def encode_result(self, result: Any) -> str:
        return self.producer.codec.encode(self.annotations.dump_result(result))

    def check_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        shape = (len(args), *kwargs)  # Binding is slow, and whether it succeeds depends only on this shape.
        if shape not in self._fitting_shapes:
            try:
                self.signature.bind(*args, **kwargs)
            except TypeError as error:
                raise UnfitArguments(
                    f"the arguments don't fit {self.name}({', '.join(self.signature.parameters)}): {error}"
                ) from None
            if len(self._fitting_shapes) < 100:
                self._fitting_shapes.add(shape)

    def keys(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, str]:
        keys = {}
        if self.limit:
            keys["limit_key"] = self._key(self.limit, args, kwargs)
        if self.rate:
            keys["rate_key"] = self._key(self.rate, args, kwargs)
        keys["key_rule"] = self.key_rule
        return keys

    @functools.cached_property
    def key_rule(self) -> str:
        """It is worked out on first use, when the functions that a key calls have all been defined."""
        return key_rule(self.name, self.limit, self.rate)

    def _key(self, rule: Limit | Rate, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        group = rule.group or self.name
        if rule.key is None:
            return group
        return storable_key(self.producer.codec, self._key_value(rule.key, args, kwargs), f"{group}/")

    def _key_value(self, source: str | Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return self._argument(source, args, kwargs) if isinstance(source, str) else self._apply(source, args, kwargs)

    def add_term_keys(self, options: dict[str, Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Computes the declared order, debounce and fair keys that the options don't have."""
        for option, (source, prefix) in self._term_keys.items():
            if option not in options:
                value = self._key_value(source, args, kwargs)
                if value is not None or option != "fair_key":
                    options[option] = storable_key(self.producer.codec, value, prefix)

    @property
    def has_term_keys(self) -> bool:
        return bool(self._term_keys)

    def _argument(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        # Binding is slow, so it is left for defaults and for unusual parameters.
        position = self._position_of(name)
        if position is not None and position < len(args):
            return args[position]
        parameter = self.signature.parameters.get(name)
        if name in kwargs and parameter and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            return kwargs[name]
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments.get(name, kwargs.get(name))

    def _apply(self, compute: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Calls with defaults filled in, so that the answer is the same however the arguments were passed."""
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        if (names := _named_arguments(compute, bound.arguments)) is not None:
            return compute(**{name: bound.arguments[name] for name in names})
        return compute(*bound.args, **bound.kwargs)

    def job(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], overrides: Mapping[str, Any], instance: object = None
    ) -> PendingJob:
        """instance is a dataclass task's, if the caller has one."""
        try:
            self.check_arguments(args, kwargs)
            if self.annotations.has_arguments:
                stored, (args, kwargs) = self.annotations.dump_call(*self.producer.codec.loaded((args, kwargs)))
                encoded = self.producer.codec.encode_call(*stored)
            else:
                encoded = self.producer.codec.encode_call(args, kwargs)
                if '"$type"' in encoded:  # Keys and options are computed from the values that the task will get.
                    args, kwargs = self.producer.codec.loaded((args, kwargs))
            if self.own_options:
                given = {name: value for name, value in overrides.items() if value is not None}
                overrides = overlaid(self.own_options(instance, args, kwargs), given)
            options = self._options(args, kwargs, overrides) if overrides or self.placement else {}
            if self.limit or self.rate:
                options |= self.keys(args, kwargs)
            if self._term_keys:
                self.add_term_keys(options, args, kwargs)
            if self.unique_argument and "unique_key" not in options:
                value = self._argument(self.unique_argument, args, kwargs)
                options["unique_key"] = storable_key(self.producer.codec, value)
        except (ArgumentError, EnqueueError) as error:
            raise self.producer.refusal(self.name, error) from None
        return PendingJob(self.name, args, kwargs, encoded, options, overrides.get("connection"))

    def _merged(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in overrides.items() if value is not None}
        return overlaid(self.placement, given) if self.placement else given

    def _options(self, args: Sequence[Any], kwargs: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
        options = self._merged(overrides)
        if "client" in options:
            require_client(options, self.producer.client)
        for name, value in options.items():
            if callable(value) and name != "connection":
                options[name] = self._apply(value, args, kwargs)
        return to_sql_options(options, self.producer.codec)

    def fixed_options(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The options for a job whose arguments are not at hand."""
        fixed = {name: value for name, value in self._merged(overrides).items() if not callable(value)}
        return to_sql_options(fixed, self.producer.codec)

    def declaration(self) -> dict[str, Any]:
        """What sqlq_publish stores, so that jobs from any language follow the task's rules."""
        names = (*PLACEMENT, "max_attempts", "destroy_failed_jobs", "rerun_interrupted")
        declared = {name: value for name in names if not callable(value := self.options.get(name))}
        declared |= self._declared_terms(declared.pop("expires_in", None))
        if isinstance(run_at := declared.pop("run_at", None), datetime):
            declared["run_at_epoch"] = run_at.timestamp()
        if self.limit:
            declared |= {"limit_to": self.limit.to, "limit_duration": self.limit.duration}
            declared["limit_discards"] = self.limit.on_conflict == "discard" or None
        if self.rate:
            declared |= {"rate_to": self.rate.n, "rate_per": self.rate.per}
        for gate, rule in (("limit", self.limit), ("rate", self.rate)):
            if rule and rule.key is None:
                declared[f"{gate}_key"] = rule.group or self.name
            elif rule:
                declared["key_rule"], declared[f"{gate}_group"] = self.key_rule, rule.group or self.name
            if rule and isinstance(rule.key, str):
                declared[f"{gate}_argument"] = rule.key
                declared[f"{gate}_position"] = position_of(rule.key, self.signature)
        if self.unique_argument:
            declared |= {"unique_key": None, "unique_argument": self.unique_argument}
            declared["unique_position"] = position_of(self.unique_argument, self.signature)
        declared["positions"] = positions_in(self.signature) or None
        return {"name": self.name} | {name: value for name, value in declared.items() if value is not None}

    def _declared_terms(self, expires_in: float | None) -> dict[str, Any]:
        terms: dict[str, Any] = self._terms | ({"expires_in": expires_in} if expires_in else {})
        for option, (source, prefix) in self._term_keys.items():
            rule: dict[str, Any] = {}  # It stays empty for a key that only Python can compute.
            if isinstance(source, str):
                rule = {"argument": source, "position": self._position_of(source), "prefix": prefix}
            terms.setdefault("keys", {})[option] = {name: value for name, value in rule.items() if value is not None}
        return ({"wait": terms.pop("wait")} if "wait" in terms else {}) | {"terms": terms or None}


def _named_arguments(compute: Callable[..., Any], known: Mapping[str, object]) -> list[str] | None:
    """The arguments that a callable asks for by name. Gives None if it is to be called as the task is."""
    if inspect.isbuiltin(compute) or inspect.isclass(compute):
        return None
    wanted = signature_of(compute).parameters.values()
    named = [each.name for each in wanted if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    if not set(named) <= known.keys() or any(each.kind is each.VAR_POSITIONAL for each in wanted):
        return None
    return list(known) if any(each.kind is each.VAR_KEYWORD for each in wanted) else named
