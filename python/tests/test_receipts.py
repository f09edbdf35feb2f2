import base64
import json
import shutil

import pytest
from common import BINARY, HONEST, REPOSITORY, WRONG, run
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from kernseal import BadReceipt, reward, sigstore_bundle, verify_receipt


def pem_of(private):
    return private.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


OTHER_KEY = pem_of(ed25519.Ed25519PrivateKey.generate())


@pytest.fixture(scope="module")
def key(client):
    return client.public_keys()[0]


@pytest.fixture(scope="module")
def receipt(client):
    return client.evaluate("vector_add", WRONG, nonce="???>>>???").receipt


@pytest.fixture(scope="module")
def changed(receipt):
    envelope = json.loads(receipt)
    payload = base64.b64decode(envelope["payload"]).replace(b"WRONG_ANSWER", b"SCORED")
    return json.dumps(envelope | {"payload": base64.b64encode(payload).decode()})


def test_score_is_read_from_the_signed_bytes(gpu):
    verdict = gpu.client.evaluate("vector_add", HONEST)
    signed = verify_receipt(verdict, gpu.client.public_keys(), HONEST).verdict
    assert (signed.outcome, signed.speedup, reward(signed)) == ("SCORED", verdict.speedup, reward(verdict))


def test_any_of_several_keys(receipt, key, tmp_path):
    (tmp_path / "keys.pem").write_bytes(OTHER_KEY + key.encode())
    (tmp_path / "receipt.json").write_text(receipt)
    assert verify_receipt(receipt, [OTHER_KEY, key]).verdict.outcome == "WRONG_ANSWER"
    assert verify_receipt(tmp_path / "receipt.json", tmp_path / "keys.pem").key_id in receipt
    with pytest.raises(BadReceipt, match="signed by.*not by"):
        verify_receipt(receipt, OTHER_KEY)
    for keys in ([], "keys.pem", pem_of(ec.generate_private_key(ec.SECP256R1()))):
        with pytest.raises(ValueError, match="key"):
            verify_receipt(receipt, keys)


def test_other_base64_alphabet(receipt, key):
    envelope = json.loads(receipt)
    payload = base64.urlsafe_b64encode(base64.b64decode(envelope["payload"])).decode().rstrip("=")
    assert "_" in payload
    assert verify_receipt(json.dumps(envelope | {"payload": payload}), key).verdict.proto.nonce == "???>>>???"


def test_damaged_receipts(receipt, changed, key):
    envelope = json.loads(receipt)
    edits = [{"signatures": []}, {"signatures": [7]}, {"payloadType": "text/plain"}, {"payload": None}]
    edits.append({"payload": "!!!!" + envelope["payload"]})
    for damaged in ["", "[]", "{}", "[" * 100_000, b"\xff", receipt[:-9], *(json.dumps(envelope | e) for e in edits)]:
        with pytest.raises(BadReceipt):
            verify_receipt(damaged, key)
    with pytest.raises(BadReceipt, match="has been changed"):
        verify_receipt(changed, key)


def test_sources_are_matched_by_content(gpu):
    files, keys = {"a.cu": "one", "b.h": "two"}, gpu.client.public_keys()
    verdict = gpu.client.compare("vector_add", "older", files)
    assert set(verify_receipt(verdict, keys, {"x": "one", "y": "two"}).subjects) == {
        "new/a.cu",
        "new/b.h",
        "old/kernel.cu",
    }
    for sources, cause in [
        ("one", "also for new/b.h"),
        ("older", "also for"),
        ({}, "also for"),
        (files | {"c": ""}, "c is"),
    ]:
        with pytest.raises(BadReceipt, match=cause):
            verify_receipt(verdict, keys, sources)


def test_command_line_verifies(receipt, key, tmp_path):
    (tmp_path / "key.pem").write_text(key)
    (tmp_path / "receipt.json").write_text(receipt)
    run(BINARY, "verify", "receipt.json", "--key", "key.pem", cwd=tmp_path)


def test_securesystemslib(receipt, changed, key):
    key_id = verify_receipt(receipt, key).key_id
    keys = [SSlibKey.from_crypto(serialization.load_pem_public_key(key.encode()), keyid=key_id)]
    assert list(Envelope.from_dict(json.loads(receipt)).verify(keys, 1)) == [key_id]
    with pytest.raises(VerificationError):
        Envelope.from_dict(json.loads(changed)).verify(keys, 1)


def test_cosign(receipt, changed, key, tmp_path):
    cosign = shutil.which(REPOSITORY / ".deps/cosign/bin/cosign") or shutil.which("cosign")
    if not cosign:
        assert not shutil.which("micromamba"), "there is no cosign: run scripts/setup.sh test"
        pytest.skip("there is neither cosign nor micromamba to install it with")

    def verify(receipt, source):
        for name, content in {"key.pem": key, "bundle.json": sigstore_bundle(receipt), "kernel.cu": source}.items():
            (tmp_path / name).write_text(content)
        options = "--key key.pem --insecure-ignore-tlog --type urn:kernseal:verdict:v1 --bundle bundle.json kernel.cu"
        return run(cosign, "verify-blob-attestation", *options.split(), cwd=tmp_path, check=False)

    genuine = verify(receipt, WRONG)
    assert genuine.returncode == 0, genuine.stderr
    for refused, cause in [(verify(changed, WRONG), "signature"), (verify(receipt, HONEST), "digest")]:
        assert refused.returncode != 0
        assert cause in refused.stderr
