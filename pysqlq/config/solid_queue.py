"""What is particular to files in Solid Queue's layout."""

import os
import re
from typing import Any

from pysqlq.errors import ConfigError, import_extra

_ENV_TAG = re.compile(
    r"""<%=\s*ENV(?:\.fetch\(|\[)["'](\w+)["'](?:\s*,\s*([^)]*?))?[)\]](?:\s*\{\s*(.*?)\s*\})?(?:\.to_[if])?\s*%>"""
)


def parse_yaml(text: str) -> Any:
    yaml = import_extra("yaml", "yaml")
    text = _ENV_TAG.sub(_read_variable, re.sub(r"(?m)^\s*#.*<%.*$", "", text))
    if "<%" in text:
        line = text[: text.index("<%")].count("\n") + 1
        raise ConfigError(f'line {line} has Ruby code; only <%= ENV.fetch("NAME", default) %> is understood')
    try:
        return yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        # Not the library's full message: it quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise ConfigError(f"it is not valid YAML: {problem}{f' (at line {mark.line + 1})' if mark else ''}") from None


def _read_variable(tag: re.Match[str]) -> str:
    default = tag[2] or tag[3]
    if tag[1] not in os.environ and default is None:
        raise ConfigError(f"it needs the environment variable {tag[1]}")
    return os.environ.get(tag[1]) or (default or "").strip("\"'")


def translate_entry(entry: Any) -> Any:
    """`class` names the task, and a mapping at the end of `args` holds keyword arguments."""
    if not isinstance(entry, dict):
        return entry
    entry = {"task" if key == "class" else key: value for key, value in entry.items()}
    args = entry.pop("args", None)
    args = [] if args is None else list(args) if isinstance(args, list) else [args]
    if args and isinstance(args[-1], dict) and "kwargs" not in entry:
        entry["kwargs"] = args.pop()
    return entry | {"args": args}
