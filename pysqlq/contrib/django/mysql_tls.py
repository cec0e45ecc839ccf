"""Turns the TLS settings of Django's MySQL driver into a URL's options, as that driver understands them."""

from collections.abc import Mapping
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
_REMEDY = 'remove it, or give pysqlq a URL as PYSQLQ["database"]'

_Reading = tuple[str, dict[str, Any]]  # The mode, and the settings by their keys in the `ssl` dictionary.


def tls_options(options: Mapping[str, Any], lines: Mapping[str, str], driver: str) -> dict[str, Any]:
    """`lines` are those of the option files. For a driver that is not known here, the strictest reading holds."""
    for name in options:
        if name.startswith(("ssl", "tls")) and name not in (*_FLAT, *_SWITCHES):
            raise ConfigError(f'workers can\'t apply OPTIONS["{name}"]; {_REMEDY}')
    if options.get("ssl_disabled"):
        return {"ssl_mode": "DISABLED"}
    read = {"pymysql": _as_pymysql, "libmysql": _as_libmysql, "libmariadb": _as_libmariadb}.get(driver, _as_any_driver)
    mode, tls = read(options, lines)
    return {"ssl_mode": mode} | {option: tls[key] for key, option in _CARRIED.items() if tls.get(key)}


def _as_pymysql(options: Mapping[str, Any], lines: Mapping[str, str]) -> _Reading:
    if any(options.get(f"ssl_{name}") for name in ("ca", "cert", "key", "verify_cert", "verify_identity")):
        # These replace the dictionary and the file, and verify nothing unless they say so.
        identity = bool(options.get("ssl_verify_identity"))
        tls = {key: options.get(_CARRIED[key]) for key in ("ca", "cert", "key", "password")}
        tls |= {"check_hostname": identity, "verify_mode": identity or options.get("ssl_verify_cert", False)}
    else:
        given = _dictionary(options)
        tls = given | {key: lines[f"ssl_{key}"] for key in _CARRIED if lines.get(f"ssl_{key}") and not given.get(key)}
    if not tls:
        return "PREFERRED", tls
    if _has_authority(tls) and tls.get("check_hostname", True):
        return "VERIFY_IDENTITY", tls
    verify = tls.get("verify_mode")
    if not isinstance(verify, bool):
        word = verify.lower() if isinstance(verify, str) else None
        is_on, is_off = word in ("required", "optional", "1", "true", "yes"), word in ("none", "0", "false", "no")
        verify = is_on or (_has_authority(tls) and not is_off)
    return "VERIFY_CA" if verify else "REQUIRED", tls


def _as_libmysql(options: Mapping[str, Any], lines: Mapping[str, str]) -> _Reading:
    """mysqlclient passes on only these keys of the dictionary, so a CA does not make it check the host's name."""
    given = _dictionary(options)
    tls = _from_files(lines) | {key: given[key] for key in ("ca", "capath", "cert", "key", "cipher") if given.get(key)}
    switch = {True: "REQUIRED", False: "DISABLED"}.get(options["ssl"]) if type(options.get("ssl")) is bool else None
    in_file = tls.pop("mode", "PREFERRED")
    implied = _mode({"check_hostname": False} | tls) if tls else "PREFERRED"
    return options.get("ssl_mode") or switch or _strictest(in_file, implied), tls


def _as_libmariadb(options: Mapping[str, Any], lines: Mapping[str, str]) -> _Reading:
    """mysqlclient turns on this library's one check for either VERIFY mode, and that check covers the host's name."""
    mode, tls = _as_libmysql(options, lines)
    if options.get("ssl_mode") == "VERIFY_CA":
        return "VERIFY_IDENTITY", tls
    return _strictest(mode, "VERIFY_CA") if _has_authority(tls) else mode, tls


def _as_any_driver(options: Mapping[str, Any], lines: Mapping[str, str]) -> _Reading:
    tls = _from_files(lines) | _from_options(options)
    in_file = tls.pop("mode", "PREFERRED")
    return options.get("ssl_mode") or _strictest(in_file, _mode(tls)), tls


def _strictest(*modes: str) -> str:
    if any(mode.upper() not in _MODES for mode in modes):
        raise ConfigError(f"ssl_mode, in OPTIONS or the option file, must be one of {', '.join(_MODES)}")
    return max((mode.upper() for mode in modes), key=_MODES.index)


def _dictionary(options: Mapping[str, Any]) -> dict[str, Any]:
    given = options.get("ssl") or {}
    if given is True:
        return {"enforce": True}
    if not isinstance(given, Mapping):
        raise ConfigError(f'workers can\'t apply the {type(given).__name__} in OPTIONS["ssl"]; make it a dictionary')
    return dict(given)


def _has_authority(tls: Mapping[str, Any]) -> bool:
    return bool(tls.get("ca") or tls.get("capath"))


def _from_options(options: Mapping[str, Any]) -> dict[str, Any]:
    given = _dictionary(options)
    tls: dict[str, Any] = {"enforce": True} if given else {}
    tls |= {key: given[key] for key in (*_CARRIED, "check_hostname", "verify_mode") if given.get(key) is not None}
    flat = {key: options[option] for option, key in _FLAT.items() if options.get(option)}
    certificate, identity = options.get("ssl_verify_cert"), options.get("ssl_verify_identity")
    # On their own, switches that are off have no effect.
    if certificate or identity or (flat and (certificate, identity) != (None, None)):
        flat |= {"check_hostname": bool(identity), "verify_mode": identity or certificate}
    return tls | flat


def _mode(tls: Mapping[str, Any]) -> str:
    if not tls:
        return "PREFERRED"
    has_authority = _has_authority(tls)
    if tls.get("check_hostname", has_authority):
        return "VERIFY_IDENTITY"
    verify = tls.get("verify_mode")
    return "VERIFY_CA" if (verify or has_authority) and not _is_off(verify) else "REQUIRED"


def _is_off(value: object) -> bool:
    return value is False or (isinstance(value, str) and value.lower() in ("0", "false", "no", "none", "off"))


def _from_files(lines: Mapping[str, str]) -> dict[str, Any]:
    tls: dict[str, Any] = {}
    for name, value in lines.items():
        if name.startswith(("ssl", "tls")) and name not in _IN_FILES:
            raise ConfigError(f"workers can't apply {name} in the option file; {_REMEDY}")
        key = _IN_FILES.get(name)
        if key in ("enforce", "check_hostname"):
            tls |= {} if _is_off(value) else {key: True}
        elif key and value:
            tls[key] = value
    return tls
