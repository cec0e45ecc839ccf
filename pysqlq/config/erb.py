"""The few Ruby expressions that Solid Queue's files take values from. Nothing here is ever run as Ruby."""

import os
import re

from pysqlq.errors import ConfigError

_NAME = r"""["'](?P<name>\w+)["']"""
_VARIABLE = re.compile(
    rf"""ENV(?:\.fetch[( ]|\[)\s*{_NAME}\s*
    (?: ,(?P<argument>.+)\) | ,(?P<bare_argument>[^()]+) | \)\s*\{{(?P<block>.+)\}}
      | \](?:&?\.(?:presence|to_[ifs]))*\s*\|\|(?P<otherwise>.+) | [)\]] )?""",
    re.VERBOSE,
)
# A conversion changes nothing, since the value is read as YAML afterwards.
_CONVERTED = re.compile(r"(?:Integer|Float)?\((.+)\)|(.+?)&?\.to_[ifs]")
_LITERAL = re.compile(r""""([^"#]*)"|'([^']*)'|:(\w+)|(-?\d[\d_]*(?:\.\d+)?(?:\.[a-z]+)?|true|false)|nil""")
_PROCESSOR_COUNTS = ("Etc.nprocessors", "Concurrent.processor_count", "Concurrent.physical_processor_count")


class RubyCodeError(ConfigError):
    """The expression is not one of those that are understood."""


def evaluate(code: str, environment: str) -> str:
    code = code.strip()
    if converted := _CONVERTED.fullmatch(code):
        return evaluate(converted[1] or converted[2], environment)
    if literal := _LITERAL.fullmatch(code):
        return "".join(literal.groups(""))
    if code == "Rails.env":
        return environment
    if code in _PROCESSOR_COUNTS:
        return str(os.cpu_count() or 1)
    if not (variable := _VARIABLE.fullmatch(code)):
        raise RubyCodeError(code)
    name, *defaults = variable.groups()
    if value := os.environ.get(name):
        return value
    if default := next(filter(None, defaults), None):
        return evaluate(default, environment)
    if name not in os.environ:
        raise ConfigError(f"it needs the environment variable {name}")
    return ""
