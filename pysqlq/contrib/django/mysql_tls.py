"""Turns the TLS settings of Django's MySQL drivers into a URL's options, which are never the weaker of the two."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pysqlq.errors import ConfigError

# The keys of the drivers' `ssl` dictionary that go into the URL as they are, with their names there.
_CARRIED = {name: f"ssl_{name}" for name in ("ca", "capath", "cert", "key", "cipher")} | {
    "password": "ssl_key_password"
}
# PyMySQL's and Oracle's drivers also take these beside the dictionary.
_FLAT = {option: key for key, option in _CARRIED.items()}
_SWITCHES = ("ssl", "ssl_mode", "ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_IN_FILES = {f"ssl_{key}": key for key in (*_CARRIED, "mode")} | {
    "ssl": "enforce",
    "ssl_enforce": "enforce",
    "ssl_passphrase": "password",
    "ssl_verify_server_cert": "check_hostname",
}
_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_USUAL_FILES = ("/etc/my.cnf", "/etc/mysql/my.cnf", "~/.my.cnf")
_REMEDY = 'remove it, or give pysqlq a URL as PYSQLQ["database"]'


def tls_options(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name.startswith(("ssl", "tls")) and name not in (*_FLAT, *_SWITCHES):
            raise ConfigError(f'workers can\'t apply OPTIONS["{name}"]; {_REMEDY}')
    if options.get("ssl_disabled"):
        return {"ssl_mode": "DISABLED"}
    tls = _from_option_files(options) | _from_options(options)
    # Only mysqlclient reads a file's mode, so that may raise the mode and never lower it.
    in_file = tls.pop("mode", "PREFERRED").upper()
    if in_file not in _MODES:
        raise ConfigError(f"ssl-mode in the option file must be one of {', '.join(_MODES)}")
    mode = options.get("ssl_mode") or max(in_file, _mode(tls), key=_MODES.index)
    return {"ssl_mode": mode} | {option: tls[key] for key, option in _CARRIED.items() if tls.get(key)}


def _from_options(options: Mapping[str, Any]) -> dict[str, Any]:
    given = options.get("ssl") or {}
    if given is not True and not isinstance(given, Mapping):
        raise ConfigError(f'workers can\'t apply the {type(given).__name__} in OPTIONS["ssl"]; make it a dictionary')
    tls: dict[str, Any] = {"enforce": True} if given else {}
    if given is not True:
        tls |= {key: given[key] for key in (*_CARRIED, "check_hostname", "verify_mode") if given.get(key) is not None}
    flat = {key: options[option] for option, key in _FLAT.items() if options.get(option)}
    certificate, identity = options.get("ssl_verify_cert"), options.get("ssl_verify_identity")
    # On their own, switches that are off have no effect in PyMySQL.
    if certificate or identity or (flat and (certificate, identity) != (None, None)):
        flat |= {"check_hostname": bool(identity), "verify_mode": identity or certificate}
    return tls | flat


def _mode(tls: Mapping[str, Any]) -> str:
    if not tls:
        return "PREFERRED"
    has_authority = bool(tls.get("ca") or tls.get("capath"))
    if tls.get("check_hostname", has_authority):
        return "VERIFY_IDENTITY"
    verify = tls.get("verify_mode")
    return "VERIFY_CA" if (verify or has_authority) and not _is_off(verify) else "REQUIRED"


def _is_off(value: object) -> bool:
    return value is False or (isinstance(value, str) and value.lower() in ("0", "false", "no", "none", "off"))


def _from_option_files(options: Mapping[str, Any]) -> dict[str, Any]:
    file, group = options.get("read_default_file"), options.get("read_default_group")
    groups = {"client", "client-server", "client-mariadb", str(group or "client").lower()}
    tls: dict[str, Any] = {}
    for path in [file] if file else _USUAL_FILES if group else ():
        for name, value in _read_option_file(Path(path).expanduser(), groups):
            if name.startswith(("ssl", "tls")) and name not in _IN_FILES:
                raise ConfigError(f"workers can't apply {name} in the option file {path}; {_REMEDY}")
            key = _IN_FILES.get(name)
            if key in ("enforce", "check_hostname"):
                tls |= {} if _is_off(value) else {key: True}
            elif key and value:
                tls[key] = value
    return tls


def _read_option_file(path: Path, groups: set[str], depth: int = 0) -> Iterator[tuple[str, str]]:
    """configparser can't read these files, which may include others and indent their lines."""
    try:
        lines = path.read_text(errors="surrogateescape").splitlines() if depth < 10 else []
    except OSError:  # The drivers pass over such a file too.
        return
    wanted = False
    for line in map(str.strip, lines):
        if include := re.fullmatch(r"!include(dir)?\s+(.+)", line):
            for other in sorted(Path(include[2]).glob("*.cnf")) if include[1] else [Path(include[2])]:
                yield from _read_option_file(other, groups, depth + 1)
        elif heading := re.match(r"\[(.*?)]", line):
            wanted = heading[1].strip().lower() in groups
        elif wanted and (option := re.match(r"""(?:loose[-_])?([\w-]+)\s*[=:]?\s*(?:(["'])(.*)\2|([^#]*))""", line)):
            yield option[1].lower().replace("-", "_"), option[3] or (option[4] or "").strip()
