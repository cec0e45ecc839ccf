"""Reads the option files that Django's MySQL driver reads."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_USUAL_FILES = ("/etc/my.cnf", "/etc/mysql/my.cnf", "~/.my.cnf")


def option_file_lines(options: Mapping[str, Any], driver: str) -> dict[str, str]:
    """By name, with _ for each -. PyMySQL reads one group of one file, and the C libraries read several of each."""
    file, group = options.get("read_default_file"), options.get("read_default_group")
    if not file and not group:
        return {}
    groups = {str(group or "client").lower()}
    if driver == "pymysql":
        return dict(_read(Path(file or _USUAL_FILES[0]).expanduser(), groups, includes=0))
    groups |= {"client", "client-server", "client-mariadb"}
    paths = [Path(path).expanduser() for path in ([file] if file else _USUAL_FILES)]
    return dict(line for path in paths for line in _read(path, groups, includes=10))


def _read(path: Path, groups: set[str], includes: int) -> Iterator[tuple[str, str]]:
    """configparser can't read these files, which may indent their lines, and include others to the given depth."""
    try:
        lines = path.read_text(errors="surrogateescape").splitlines()
    except OSError:  # The drivers pass over such a file too.
        return
    wanted = False
    # PyMySQL, which follows no includes, also takes a # inside a line as part of the value.
    bare = "[^#]*" if includes else ".*"
    option_line = re.compile(rf"""(?:loose[-_])?([\w-]+)\s*[=:]?\s*(?:(["'])(.*)\2|({bare}))""")
    for line in map(str.strip, lines):
        if includes and (include := re.fullmatch(r"!include(dir)?\s+(.+)", line)):
            for other in sorted(Path(include[2]).glob("*.cnf")) if include[1] else [Path(include[2])]:
                yield from _read(other, groups, includes - 1)
        elif heading := re.match(r"\[(.*?)]", line):
            wanted = heading[1].strip().lower() in groups
        elif wanted and (option := option_line.match(line)):
            yield option[1].lower().replace("-", "_"), option[3] or (option[4] or "").strip()
