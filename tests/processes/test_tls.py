import os
import shutil
import subprocess

import pytest

from pysqlq import Client, ConfigError, DatabaseError
from pysqlq.client import parts_of
from tests.support.servers import program, server_folder, unprivileged

pytestmark = pytest.mark.only("postgres", "mysql")

REQUIRE = {"postgres": "sslmode=require", "mysql": "ssl_mode=REQUIRED"}
VERIFY = {"postgres": "sslmode=verify-full&sslrootcert={}", "mysql": "ssl_ca={}"}
ENCRYPTED = {
    "postgres": "SELECT ssl, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    "mysql": "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
}


@pytest.fixture
def certificates():
    folder = server_folder()
    for name in ("server", "stranger"):
        files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"]
        subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = [program("openssl", "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *subject]
        subprocess.run(command, check=True, capture_output=True, env={"PATH": os.defpath}, **unprivileged())
    yield folder
    shutil.rmtree(folder)


def test_tls_options_are_honoured(kind, private_db, certificates):
    certificate, key = certificates / "server.crt", certificates / "server.key"
    if kind == "postgres":
        db = private_db("--ssl=on", f"--ssl_cert_file={certificate}", f"--ssl_key_file={key}")
    else:
        db = private_db(f"--ssl-cert={certificate}", f"--ssl-key={key}")
    verify = VERIFY[db.dialect]
    for options in ("", REQUIRE[db.dialect], verify.format(certificate)):
        client = Client(f"{db.url}?{options}")
        client.enqueue("task")
        with parts_of(client).connections.pool.connection() as connection:
            assert connection.run(ENCRYPTED[db.dialect])[0][1]
    other_name = db.url.replace("127.0.0.1", "localhost")
    for url in (
        f"{db.url}?{verify.format(certificates / 'stranger.crt')}",
        f"{other_name}?{verify.format(certificate)}",
    ):
        with pytest.raises(DatabaseError, match="certificate"):
            Client(url).status()


@pytest.mark.only("mysql")
def test_a_folder_of_authorities_a_locked_key_and_ciphers_are_honoured(private_db, certificates):
    def openssl(*arguments):
        subprocess.run([program("openssl", "openssl"), *arguments], cwd=certificates, check=True, capture_output=True)

    for name in ("server", "stranger"):
        (certificates / name).mkdir()
        shutil.copy(certificates / f"{name}.crt", certificates / name)
        openssl("rehash", name)
    openssl("pkey", "-in", "server.key", "-out", "locked.key", "-aes128", "-passout", "pass:hunter2")
    server = certificates / "server"
    db = private_db(
        f"--ssl-cert={server}.crt", f"--ssl-key={server}.key", f"--ssl-ca={server}.crt", "--tls-version=TLSv1.2"
    )
    cipher = "ECDHE-RSA-AES128-GCM-SHA256"
    locked = f"{db.url}?ssl_capath={server}&ssl_cert={server}.crt&ssl_key={certificates}/locked.key"
    client = Client(f"{locked}&ssl_key_password=hunter2&ssl_cipher={cipher}")
    with parts_of(client).connections.pool.connection() as connection:
        assert connection.run(ENCRYPTED["mysql"])[0][1] == cipher
    with pytest.raises(DatabaseError, match="certificate"):
        Client(f"{db.url}?ssl_capath={certificates}/stranger").status()
    for url, cause in (
        (locked, "TLS file"),
        (f"{locked}&ssl_key_password=hunter3", "TLS file"),
        (f"{locked}&ssl_key_password=a&hunter", "%26"),
        (f"{db.url}?password=hunter2", "before the host"),
        (f"{db.url}?ssl_cipher=nonsense", "no cipher"),
    ):
        with pytest.raises(ConfigError, match=cause) as error:
            Client(url).status()
        assert "hunter" not in str(error.value)


@pytest.mark.only("postgres", "mariadb")
def test_required_tls_never_falls_back_to_plain_text(kind, private_db):
    db = private_db(*(["--skip-ssl"] if kind == "mariadb" else []))
    with pytest.raises(DatabaseError, match="SSL"):
        Client(f"{db.url}?{REQUIRE[db.dialect]}").status()


def test_an_unknown_option_is_an_error(db):
    with pytest.raises(ConfigError, match='unknown option "ssl_mod"; did you mean'):
        Client(f"{db.url}?ssl_mod=require").status()
