"""A TOML or YAML file as plain tables, before any of it is checked."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pysqlq.config import erb
from pysqlq.config.values import table
from pysqlq.errors import ConfigError, import_extra

_TAG = re.compile(r"<%=(.*?)-?%>")
_ANCHORED_KEY = re.compile(r"(?m)^([\w.-]+):\s*&")
# To YAML a star begins an alias, but here it can only mean every queue.
_BARE_STAR = re.compile(r"(?m)(?<=queues:) +\*(?= *(?:#.*)?$)")


@dataclass
class Document:
    content: dict[str, Any] = field(default_factory=dict)
    is_yaml: bool = False
    # These top-level keys have an anchor, so they may be there only for others to repeat.
    anchored: frozenset[str] = frozenset()
    # This says why a tag has no value, by the word that stands for it.
    gaps: dict[str, str] = field(default_factory=dict)

    def refuse_gaps(self, part: Any) -> None:
        """A tag with no value matters only in a part that is used."""
        for word, why in self.gaps.items():
            if word in repr(part):
                raise ConfigError(why)


def chosen_environment() -> str:
    return os.environ.get("PYSQLQ_ENV") or "development"


def read_document(path: Path) -> Document:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ConfigError("it has NUL characters, as UTF-16 does; save it as UTF-8")
        if space := re.search(r"(?m)^[^#'\"\n]*\xa0", text):
            raise ConfigError(f"line {_line(text, space.end())} has a no-break space; type a plain one")
        return _parse_yaml(text) if path.suffix.lower() in (".yml", ".yaml") else Document(tomllib.loads(text))
    except OSError as error:
        raise ConfigError(f"it can't be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError("it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"it is not valid TOML: {error}") from None


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _has_ruby(text: str, position: int) -> str:
    return f'line {_line(text, position)} has Ruby code; only <%= ENV.fetch("NAME", default) %> is understood'


def _parse_yaml(text: str) -> Document:
    yaml = import_extra("yaml", "yaml")
    from pysqlq.config import ruby_yaml  # It needs the extra.

    gaps: dict[str, str] = {}

    def fill(tag: re.Match[str]) -> str:
        try:
            return erb.evaluate(tag[1], chosen_environment())
        except ConfigError as error:
            word = f"pysqlq_gap_{len(gaps)}_"
            gaps[word] = _has_ruby(tag.string, tag.start()) if isinstance(error, erb.RubyCodeError) else str(error)
            return word

    text = _TAG.sub(fill, re.sub(r"(?m)^[ \t]*#.*<%.*$|<%#.*?%>", "", text))
    if "<%" in text:
        raise ConfigError(_has_ruby(text, text.index("<%")))
    try:
        content = ruby_yaml.load(_BARE_STAR.sub(' "*"', text)) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # Not the library's full message: it quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        invalid = f"it is not valid YAML: {problem}{f' (at line {mark.line + 1})' if mark else ''}"
        at_fault = text.split("\n")[mark.line : mark.line + 1] if mark else []
        Document(gaps=gaps).refuse_gaps(at_fault)
        raise ConfigError(invalid) from None
    if not isinstance(content, dict):
        Document(gaps=gaps).refuse_gaps(content)
    return Document(table(content), True, frozenset(_ANCHORED_KEY.findall(text)), gaps)
