"""Addresses, tokens and TLS."""

import grpc
import pytest
from common import run

import kernseal
from kernseal._endpoint import Endpoint


def make_certificate(folder, name):
    """The files of a private key, and of its self-signed certificate for localhost."""
    key = folder / f"{name}.key"
    certificate = folder / f"{name}.pem"

    key_kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    run("openssl", "req", "-x509", *key_kind, *subject, "-keyout", key, "-out", certificate)

    return key, certificate


def test_token_and_ca(connect, server, proxy, tmp_path, monkeypatch):
    key, certificate = make_certificate(tmp_path, "ours")
    _, other_certificate = make_certificate(tmp_path, "theirs")
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    front = proxy(server, credentials=credentials)

    connect(front.address, ca=certificate).public_keys()

    monkeypatch.setenv("KERNSEAL_SERVER", front.address)
    monkeypatch.setenv("KERNSEAL_CA", str(certificate))
    monkeypatch.setenv("KERNSEAL_TOKEN", "inherited\n")
    connect().public_keys()
    connect(token="given").public_keys()

    with pytest.raises(kernseal.ServiceError, match=r"UNAVAILABLE.*\(with TLS\)"):
        connect(ca=other_certificate, retry_for=0).public_keys()

    authorizations = [call.metadata.get("authorization") for call in front.calls]
    assert authorizations == [None, "Bearer inherited", "Bearer given"]
    assert connect(server).public_keys(), "a local server takes no CA from the environment"


def test_missing_token_is_explained_and_not_retried(connect, server, proxy):
    def refuse(method, response, context):
        context.abort(grpc.StatusCode.UNAUTHENTICATED, "no token")

    front = proxy(server, refuse)

    with pytest.raises(kernseal.ServiceError, match="KERNSEAL_TOKEN"):
        connect(front.address).problems()

    assert len(front.calls) == 1


def test_only_loopback_goes_without_tls():
    loopback = ["127.0.0.1:1", "127.8.0.1:1", "localhost:1", "[::1]:1"]
    remote = [
        "192.0.2.1:1",
        "gpu.example:1",
        "127.0.0.1.example:1",
        "localhost.example:1",
        "[2001:db8::1]:1",
    ]

    for address in loopback:
        assert Endpoint(address).credentials is None, address

    for address in remote:
        assert Endpoint(address).credentials is not None, address


def test_wrong_access_settings(server, tmp_path):
    with pytest.raises(ValueError, match="HOST:PORT"):
        kernseal.Client(f"http://{server.address}")

    with pytest.raises(ValueError, match="one line"):
        kernseal.Client(server.address, token="a\nb")

    ca = tmp_path / "ca.pem"
    with pytest.raises(kernseal.KernsealError, match="cannot read the CA file.*No such file"):
        kernseal.Client(server.address, ca=ca)

    ca.write_text("nothing")
    with pytest.raises(kernseal.KernsealError, match="no PEM certificate"):
        kernseal.Client(server.address, ca=ca)
