"""Where the broker's or the database's address asks for TLS, the certificate is checked."""

import shutil
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from tests.processes.conftest import free_port, needs
from tests.support.product import Process

pytestmark = pytest.mark.long

KEYS = {"REVIEWQUEUE_SECRET_KEY": "s" * 32, "REVIEWQUEUE_CARD_KEY": "c" * 32}
# The name on the certificate, how its authority is trusted, and whether that is enough.
CASES = pytest.mark.parametrize(
    ("name", "trust", "is_accepted"),
    [
        ("127.0.0.1", None, False),
        ("other.example", "system", False),
        ("other.example", "address", False),
        ("127.0.0.1", "system", True),
        ("127.0.0.1", "address", True),
    ],
)


@pytest.fixture
def certificate(small, tmp_path, name, trust):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    if trust == "system":
        small.env["SSL_CERT_FILE"] = str(tmp_path / "authority.pem")
    return tmp_path / "own.pem"


@CASES
def test_the_broker(small, tmp_path, certificate, trust, is_accepted):
    program, port = needs(shutil.which("redis-server"), "no redis-server on the PATH"), free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    files = ["--tls-cert-file", certificate, "--tls-key-file", certificate, "--save", ""]
    redis = Process([program, *options, *files], tmp_path / "redis.log", cwd=tmp_path)
    query = f"?ssl_ca_certs={tmp_path}/authority.pem" if trust == "address" else ""
    try:
        redis.printed("(Ready to accept)")
        url = f"rediss://127.0.0.1:{port}/0{query}"
        worker = small.start("worker", REVIEWQUEUE_BROKER_URL=url, **KEYS)
        said = worker.printed("(is ready|certificate verify failed)")
    finally:
        small.stop()
        redis.stop()
    assert (said == "is ready") == is_accepted


@CASES
def test_the_database(small, tmp_path, certificate, trust, is_accepted):
    """The server goes only as far as hearing who signs in, after which a password would follow."""
    tls, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(certificate)

    def answer():
        with suppress(OSError), server.accept()[0] as client:
            client.recv(8)
            client.sendall(b"S")
            with tls.wrap_socket(client, server_side=True) as secure:
                heard.append(secure.recv(1000))

    with socket.create_server(("127.0.0.1", 0)) as server:
        (listener := threading.Thread(target=answer, daemon=True)).start()
        url = f"postgres://ann@127.0.0.1:{server.getsockname()[1]}/name?sslmode=require"
        if trust == "address":
            url += f"&sslrootcert={tmp_path}/authority.pem"
        result = small.run("export", "labels", expect=1, REVIEWQUEUE_DATABASE_URL=url)
        listener.join(60)
    assert (b"ann" in b"".join(heard)) == is_accepted
    assert is_accepted or "certificate" in result.stderr
