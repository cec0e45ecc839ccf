"""What a decorated function takes from its callers, which may be less than the signature that it shows.

functools.wraps shows the inner function's, even where the wrapper supplies a session or a service. Only the wrapper's
source tells whether it does, and in which position.
"""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable
from inspect import Parameter, Signature
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from pysqlq.tasks.signatures import signature_of

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class _Forwarding(NamedTuple):
    """How a wrapper calls the function inside it."""

    leading: int  # So many arguments come before its own *args.
    is_exact: bool  # It passes on what it is given, and adds nothing.
    taken: tuple[str, ...] = ()  # It pops these from its **kwargs.


def callers_signature(function: Callable[..., Any]) -> Signature:
    """A parameter that a decorator may supply has the default None."""
    inner = getattr(function, "__wrapped__", None)
    stated = getattr(function, "__signature__", None)
    if isinstance(function, functools.partial):
        return signature_of(functools.partial(function.func, *function.args, **function.keywords))
    if inner is None or stated not in (None, getattr(inner, "__signature__", None)) or type(function) is MethodType:
        return signature_of(function)
    shown = callers_signature(inner)
    outer, code, names = _wrapper(function, inner)
    # The wrapper's annotations are the inner function's, under the same names.
    own = [
        each.replace(annotation=shown.parameters[each.name].annotation) if each.name in shown.parameters else each
        for each in outer.parameters.values()
        if each.kind not in _VARIADIC
    ]
    kinds = {each.kind for each in outer.parameters.values()}
    forwarding = _read(code, names, tuple(each.name for each in own if each.kind in _POSITIONAL))
    if forwarding.is_exact and kinds.issuperset(_VARIADIC) and all(each.name in shown.parameters for each in own):
        return shown
    positional = [each for each in shown.parameters.values() if each.kind in _POSITIONAL]
    used = {each.name for each in (*own, *positional[: forwarding.leading])}
    passed = [_passed_on(each, kinds) for each in shown.parameters.values() if each.name not in used]
    taken = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in forwarding.taken]
    merged = {each.name: each for each in (*taken, *own, *filter(None, passed))}
    ordered = sorted(merged.values(), key=lambda each: each.kind)
    return Signature(ordered, return_annotation=shown.return_annotation)


def _wrapper(function: Any, inner: object) -> tuple[Signature, CodeType, frozenset[str]]:
    """The wrapper's own signature, its code, and the names by which that code knows the function inside."""
    if type(function) is FunctionType:  # A proxy, such as wrapt's, would pass isinstance.
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        names = frozenset(name for name, cell in cells if cell == _cell(inner))
        return signature_of(_bare(function)), function.__code__, names
    call = type(function).__call__
    if type(call) is not FunctionType:
        return signature_of(_unreadable), _unreadable.__code__, frozenset()
    attributes = [name for name, value in getattr(function, "__dict__", {}).items() if value is inner]
    names = frozenset(f"{call.__code__.co_varnames[0]}.{name}" for name in attributes)
    return signature_of(MethodType(call, function)), call.__code__, names


def _unreadable(*args: Any, **kwargs: Any) -> None:
    """This stands in for a wrapper that is not written in Python."""


def _bare(function: Any) -> Callable[..., Any]:
    """The same code, without what functools.wraps has copied onto it."""
    bare = type(function)(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return bare  # type: ignore[no-any-return]


def _cell(value: object) -> object:
    return (lambda: value).__closure__[0]  # type: ignore[index]


def _passed_on(parameter: Parameter, wrapper_kinds: set[Any]) -> Parameter | None:
    """The parameter as a caller can reach it through the wrapper's *args and **kwargs, if it can."""
    if parameter.kind in _VARIADIC:
        return parameter if parameter.kind in wrapper_kinds else None
    by_position = parameter.kind in _POSITIONAL and Parameter.VAR_POSITIONAL in wrapper_kinds
    by_name = parameter.kind is not Parameter.POSITIONAL_ONLY and Parameter.VAR_KEYWORD in wrapper_kinds
    if not (by_position or by_name):
        return None
    default = None if parameter.default is Parameter.empty else parameter.default
    return parameter.replace(kind=parameter.kind if by_position else Parameter.KEYWORD_ONLY, default=default)


@functools.cache
def _read(code: CodeType, inner_names: frozenset[str], own: tuple[str, ...]) -> _Forwarding:
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))))
    except (OSError, SyntaxError):
        return _Forwarding(len(own), is_exact=False)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    arguments = inspect.getargs(code)
    taken = tuple(
        call.args[0].value
        for call in calls
        if ast.unparse(call.func) == f"{arguments.varkw}.pop" and call.args and isinstance(call.args[0], ast.Constant)
        if isinstance(call.args[0].value, str) and call.args[0].value.isidentifier()
    )
    star, forwards = f"*{arguments.varargs}", []
    for call in calls:
        # The function may also be handed to another with its arguments, as in to_thread(function, session, *args).
        words = list(map(ast.unparse, (call.func, *call.args, *call.keywords)))
        position = next((position for position, word in enumerate(words) if word in inner_names), None)
        if position == 0 or (position and star in words):
            forwards.append(words[position + 1 :])
    uses = sum(isinstance(node, ast.Name) and node.id in (arguments.varargs, arguments.varkw) for node in nodes)
    is_exact = 0 < uses == 2 * len(forwards) and all(each == [*own, star, f"**{arguments.varkw}"] for each in forwards)
    return _Forwarding(max((each.index(star) for each in forwards if star in each), default=len(own)), is_exact, taken)
