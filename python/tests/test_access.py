import grpc
import pytest
from common import run

import kernseal
from kernseal._endpoint import Endpoint


def certificate(folder, name):
    key, pem = folder / f"{name}.key", folder / f"{name}.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run("openssl", "req", "-x509", *kind, *subject, "-keyout", key, "-out", pem)
    return key, pem


def test_token_and_ca(connect, server, proxy, tmp_path, monkeypatch):
    key, pem = certificate(tmp_path, "ours")
    front = proxy(server, credentials=grpc.ssl_server_credentials([(key.read_bytes(), pem.read_bytes())]))
    connect(front.address, ca=pem).public_keys()
    monkeypatch.setenv("KERNSEAL_SERVER", front.address)
    monkeypatch.setenv("KERNSEAL_CA", str(pem))
    monkeypatch.setenv("KERNSEAL_TOKEN", "inherited\n")
    connect().public_keys()
    connect(token="given").public_keys()
    with pytest.raises(kernseal.ServiceError, match=r"UNAVAILABLE.*\(with TLS\)"):
        connect(ca=certificate(tmp_path, "theirs")[1], retry_for=0).public_keys()
    assert [call[2].get("authorization") for call in front.calls] == [None, "Bearer inherited", "Bearer given"]
    assert connect(server).public_keys(), "a local server takes no CA from the environment"


def test_missing_token_is_explained_and_not_retried(connect, server, proxy):
    front = proxy(server, lambda _, __, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "no token"))
    with pytest.raises(kernseal.ServiceError, match="KERNSEAL_TOKEN"):
        connect(front.address).problems()
    assert len(front.calls) == 1


def test_only_loopback_goes_without_tls():
    plain = ["127.0.0.1:1", "127.8.0.1:1", "localhost:1", "[::1]:1"]
    others = ["192.0.2.1:1", "gpu.example:1", "127.0.0.1.example:1", "localhost.example:1", "[2001:db8::1]:1"]
    assert [address for address in plain + others if Endpoint(address).credentials is None] == plain


def test_wrong_access_settings(server, tmp_path):
    with pytest.raises(ValueError, match="HOST:PORT"):
        kernseal.Client(f"http://{server.address}")
    with pytest.raises(ValueError, match="one line"):
        kernseal.Client(server.address, token="a\nb")
    with pytest.raises(kernseal.KernsealError, match="cannot read the CA file.*No such file"):
        kernseal.Client(server.address, ca=tmp_path / "ca.pem")
    (tmp_path / "ca.pem").write_text("nothing")
    with pytest.raises(kernseal.KernsealError, match="no PEM certificate"):
        kernseal.Client(server.address, ca=tmp_path / "ca.pem")
