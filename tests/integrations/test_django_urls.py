"""The URL that workers are given leads where Django's connection does, and is no less guarded."""

import os
import sqlite3
import ssl
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pysqlq import ConfigError
from pysqlq.db.url import parse_url
from tests.support.django_url import url_for

pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="MISSING: Django 6 needs Python 3.12 or later")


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


def tls(**options):
    found = parse_url(url_for("mysql", OPTIONS=options)).options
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
