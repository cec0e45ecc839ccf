"""The URL that workers are given leads where Django's connection does, and is no less guarded."""

import copy
import itertools
import os
import sqlite3
import ssl
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pymysql
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pysqlq import ConfigError
from pysqlq.db import postgres
from pysqlq.db.url import parse_url
from pysqlq.errors import Unreachable
from tests.support.django_url import url_for


@pytest.mark.parametrize(
    "name",
    [
        "app.db",
        "file:app.db",
        Path("file:app.db"),
        Path("100%25 #1.db"),
        "file:a%20b+c%25%C3%A9.db?mode=rwc&cache=private&nolock=0#part",
        "file:{}/app.db",
        "file://{}/app.db",
        "file://localhost{}/app.db",
        "FILE:app.db",
        "~/app.db",
        "link/../app.db",
    ],
    ids=str,
)
def test_workers_open_the_file_that_django_opens(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("~/deep").mkdir(parents=True)
    Path("link").symlink_to("~/deep")
    name = name.format(tmp_path) if isinstance(name, str) else name
    with closing(sqlite3.connect(name, uri=True)) as as_django_does:
        as_django_does.execute("CREATE TABLE mark (id)")
        opened = as_django_does.execute("PRAGMA database_list").fetchone()[2]
    assert os.path.samefile(parse_url(url_for("sqlite", NAME=name)).database, opened)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("app.db?", "rename it"),
        (Path("what?.db"), "rename it"),
        ("file:what%3F.db", "rename it"),
        ("app.db ", "rename it"),
        ("file:app.db?nolock=1", "nolock"),
        ("file:app.db?vfs=unix-dotfile", "vfs"),
        ("file::memory:", "names a file"),
        ("file:app?mode=memory", "names a file"),
        ("file:", "names a file"),
    ],
    ids=str,
)
def test_a_sqlite_name_that_workers_cannot_share_is_refused(name, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_url(url_for("sqlite", NAME=name))


def tls(driver=None, **options):
    found = parse_url(url_for("mysql", driver, OPTIONS=options)).options
    return " ".join([found.pop("ssl_mode"), *(f"{name[4:]}={value}" for name, value in sorted(found.items()))])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"charset": "utf8mb4", "ssl": None}, "PREFERRED"),
        ({"ssl": {"capath": Path("/cas")}}, "VERIFY_IDENTITY capath=/cas"),
        ({"ssl": {"ca": "a", "check_hostname": False}}, "VERIFY_CA ca=a"),
        ({"ssl": {"ca": "a", "check_hostname": False, "verify_mode": "none"}}, "REQUIRED ca=a"),
        ({"ssl": {"ca": "a"}, "ssl_verify_cert": False}, "VERIFY_IDENTITY ca=a"),
        ({"ssl": {"ca": "a"}, "ssl_mode": "VERIFY_CA"}, "VERIFY_CA ca=a"),
        ({"ssl": {"verify_mode": True}}, "VERIFY_CA"),
        ({"ssl": {"verify_mode": ssl.CERT_REQUIRED}}, "VERIFY_CA"),
        ({"ssl": {"check_hostname": True}}, "VERIFY_IDENTITY"),
        ({"ssl": {"cipher": "HIGH", "ca": None}}, "REQUIRED cipher=HIGH"),
        ({"ssl": {"cert": "c", "key": "k", "password": "p&q"}}, "REQUIRED cert=c key=k key_password=p&q"),
        ({"ssl": {"any_key_turns_it_on": True}}, "REQUIRED"),
        ({"ssl": True}, "REQUIRED"),
        ({"ssl_ca": "a"}, "VERIFY_IDENTITY ca=a"),
        ({"ssl_ca": "a", "ssl_verify_cert": True}, "VERIFY_CA ca=a"),
        ({"ssl_verify_identity": True}, "VERIFY_IDENTITY"),
        ({"ssl_disabled": True}, "DISABLED"),
    ],
    ids=str,
)
def test_mysqls_tls_settings_are_carried_over(options, expected):
    assert tls(**options) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[client]\nuser = me\n[mysqld]\nssl-crl = x", "PREFERRED"),
        ("[client]\n  ssl-ca = 'a b' # ours\nssl-mode = required", "VERIFY_IDENTITY ca=a b"),
        ("[shop]\nssl_mode=verify_ca", "VERIFY_CA"),
        ("[client]\nssl", "REQUIRED"),
        ("[client]\nssl=0\n#ssl-ca=a", "PREFERRED"),
        ("!includedir {}/more", "VERIFY_IDENTITY"),
    ],
)
def test_tls_settings_in_an_option_file_are_carried_over(tmp_path, text, expected):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/tls.cnf").write_text("[client-server]\nloose-ssl-verify-server-cert")
    (file := tmp_path / "my.cnf").write_text(text.format(tmp_path))
    assert tls(read_default_file=str(file), read_default_group="shop") == expected


def test_tls_settings_that_cannot_be_carried_over_are_refused(tmp_path):
    (file := tmp_path / "my.cnf").write_text("[client]\nssl-crl = revoked.pem")
    for cause, options in {
        "SSLContext": {"ssl": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)},
        "tls_versions": {"tls_versions": ["TLSv1.3"]},
        "ssl_crl in the option file": {"read_default_file": file},
    }.items():
        with pytest.raises(ConfigError, match=cause):
            tls(**options)


def test_postgres_keeps_its_tls_settings_and_its_defaults():
    options = {"sslmode": "verify-full", "sslcrl": Path("/a b"), "sslrootcert": None, "pool": True}
    assert parse_url(url_for("postgresql", OPTIONS=options)).options == {"sslmode": "verify-full", "sslcrl": "/a b"}


def test_workers_check_exactly_what_pymysql_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_: None)
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: None)
    (file := tmp_path / "my.cnf").write_text("[client]\nssl-ca = f\nssl-crl = x\n[shop]\nssl-mode = verify_ca")
    unverified = {"ca": "a", "check_hostname": False}
    dictionaries = [None, {}, {"ca": "a"}, {"check_hostname": True}, {"verify_mode": ssl.CERT_REQUIRED}, unverified]
    dictionaries += [unverified | {"verify_mode": mode} for mode in (False, "No", "optional", "off", ssl.CERT_NONE)]
    choices = {
        "ssl": dictionaries,
        "ssl_ca": [None, "b"],
        "ssl_disabled": [None, False, True],
        "ssl_verify_cert": [None, False, True, "false", "yes"],
        "ssl_verify_identity": [None, False, True],
        "read_default_file": [None, str(file)],
    }
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        found = tls(pymysql, **options).split()[0]
        own = pymysql.Connection(defer_connect=True, **copy.deepcopy(options))
        if not own._ssl_required:
            expected = "PREFERRED" if own.ssl else "DISABLED"
        else:
            expected = (
                "VERIFY_IDENTITY" if own.ctx.check_hostname else "VERIFY_CA" if own.ctx.verify_mode else "REQUIRED"
            )
        assert found == expected, options
    assert tls(pymysql, ssl={"ca": "a", "cipher": "HIGH"}, ssl_ca="b", ssl_cert="c") == "REQUIRED ca=b cert=c"
    assert tls(pymysql, read_default_file=file, read_default_group="shop") == "PREFERRED"


def mysqlclient(library_version):
    return SimpleNamespace(__name__="MySQLdb", get_client_info=lambda: library_version)


@pytest.mark.parametrize(
    ("library", "options", "expected"),
    [
        ("8.0.40", {"ssl": {"ca": "a"}}, "VERIFY_CA ca=a"),
        ("8.0.40", {"ssl": {"ca": "a", "verify_mode": False}}, "VERIFY_CA ca=a"),
        ("8.0.40", {"ssl": {"ca": "a"}, "ssl_mode": "REQUIRED"}, "REQUIRED ca=a"),
        ("8.0.40", {"ssl": {"ca": "a"}, "ssl_mode": "VERIFY_CA"}, "VERIFY_CA ca=a"),
        ("8.0.40", {"ssl": {"unread": True}}, "PREFERRED"),
        ("8.0.40", {"ssl": True}, "REQUIRED"),
        ("8.0.40", {"ssl": False}, "DISABLED"),
        ("3.3.8", {"ssl": {"ca": "a"}, "ssl_mode": "REQUIRED"}, "VERIFY_CA ca=a"),
        ("3.3.8", {"ssl": {"ca": "a"}, "ssl_mode": "VERIFY_CA"}, "VERIFY_IDENTITY ca=a"),
    ],
    ids=str,
)
def test_mysqlclients_tls_settings_keep_their_meaning(library, options, expected):
    assert tls(mysqlclient(library), **options) == expected


LOGIN = {"NAME": "shop", "USER": "ada", "PASSWORD": "p@ss", "HOST": "db", "PORT": 1}


def test_on_mysql_options_come_first_and_the_option_file_last(tmp_path):
    def login(driver, **given):
        url = parse_url(url_for("mysql", driver, **given))
        return url.database, url.user, url.password, url.host, url.port, url.options.get("unix_socket")

    (file := tmp_path / "my.cnf").write_text("[client]\ndatabase=f\nuser=g\npassword=h#i\nhost=j\nport=3\nsocket=/k")
    options = {"database": "a", "user": "b", "password": "c", "host": "d", "port": 2, "read_default_file": file}
    assert login(pymysql, **LOGIN, OPTIONS=options) == ("a", "b", "c", "d", 2, "/k")
    assert login(pymysql, NAME="", OPTIONS={"read_default_file": file}) == ("f", "g", "h#i", "j", 3, "/k")
    assert login(mysqlclient("8.0"), NAME="", OPTIONS={"read_default_file": file}) == ("f", "g", "h", "j", 3, None)
    assert login(pymysql, HOST="/a", OPTIONS={"unix_socket": "/b", "db": "x"})[::5] == ("shop", "/b")
    assert login(mysqlclient("8.0"), **LOGIN, OPTIONS={"db": "x", "passwd": "y"})[:3] == ("x", "ada", "y")


@pytest.mark.parametrize(
    "given",
    [
        LOGIN | {"HOST": "a,b", "PORT": "1,2"},
        LOGIN | {"HOST": "/run/a,::1", "OPTIONS": {"target_session_attrs": "read-write"}},
        LOGIN | {"HOST": "::1"},
        LOGIN | {"OPTIONS": {"dbname": "a", "user": "b", "password": "c", "host": "d", "port": 2}},
        {"OPTIONS": {"user": "b", "password": "c d&", "host": "a,b", "port": "1,2", "options": "-c a=b+c"}},
        {"NAME": "", "OPTIONS": {"service": "shop", "passfile": "my pass", "prepare_threshold": 5}},
        {"NAME": None, "OPTIONS": {"service": "shop"}},
        {"USER": "ada", "OPTIONS": {"conninfo": "host=a user=b sslmode=require"}},
    ],
    ids=range(8),
)
def test_on_postgres_libpq_is_given_what_django_gives_it(given, monkeypatch):
    from django.db.backends.postgresql import base

    monkeypatch.setattr(base, "settings", SimpleNamespace(USE_TZ=False))
    entry = {"NAME": "shop", "USER": "", "PASSWORD": "", "HOST": "", "PORT": "", "OPTIONS": {}} | copy.deepcopy(given)
    connection = base.DatabaseWrapper(entry)
    connection.timezone = None
    own = connection.get_connection_params() | {"cursor_factory": None, "context": None, "prepare_threshold": None}
    asked = []

    def connect(conninfo="", autocommit=None, connect_timeout=None, fallback_application_name=None, **parameters):
        asked.append(conninfo_to_dict(make_conninfo(conninfo, **parameters)))
        raise psycopg.OperationalError("only asked")

    monkeypatch.setattr(psycopg, "connect", connect)
    with pytest.raises(Unreachable):
        postgres.Connection(parse_url(url_for("postgresql", **given)), 1)
    assert asked == [conninfo_to_dict(make_conninfo(**own))]
