"""Verification of receipts, by the package and by other tools."""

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

# Its base64 has the characters in which the two alphabets differ.
NONCE = "???>>>???"


def public_pem(private_key):
    return private_key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


OTHER_KEY = public_pem(ed25519.Ed25519PrivateKey.generate())


def payload_of(receipt):
    envelope = json.loads(receipt)
    return base64.b64decode(envelope["payload"])


def with_fields(receipt, **fields):
    envelope = json.loads(receipt)
    return json.dumps(envelope | fields)


@pytest.fixture(scope="module")
def key(client):
    return client.public_keys()[0]


@pytest.fixture(scope="module")
def receipt(client):
    return client.evaluate("vector_add", WRONG, nonce=NONCE).receipt


@pytest.fixture(scope="module")
def forged_receipt(receipt):
    """The receipt with a better outcome, and the old signature."""
    payload = payload_of(receipt).replace(b"WRONG_ANSWER", b"SCORED")
    return with_fields(receipt, payload=base64.b64encode(payload).decode())


def test_score_is_read_from_the_signed_bytes(gpu):
    verdict = gpu.client.evaluate("vector_add", HONEST)

    signed = verify_receipt(verdict, gpu.client.public_keys(), HONEST).verdict

    assert signed.outcome == "SCORED"
    assert signed.speedup == verdict.speedup
    assert reward(signed) == reward(verdict)


def test_any_of_several_keys(receipt, key, tmp_path):
    keys_file = tmp_path / "keys.pem"
    keys_file.write_bytes(OTHER_KEY + key.encode())
    receipt_file = tmp_path / "receipt.json"
    receipt_file.write_text(receipt)

    assert verify_receipt(receipt, [OTHER_KEY, key]).verdict.outcome == "WRONG_ANSWER"
    assert verify_receipt(receipt_file, keys_file).key_id in receipt

    with pytest.raises(BadReceipt, match="signed by.*not by"):
        verify_receipt(receipt, OTHER_KEY)

    key_of_another_kind = public_pem(ec.generate_private_key(ec.SECP256R1()))
    for unusable_keys in ([], "keys.pem", key_of_another_kind):
        with pytest.raises(ValueError, match="key"):
            verify_receipt(receipt, unusable_keys)


def test_signature_needs_no_key_id(receipt, key):
    (signature,) = json.loads(receipt)["signatures"]
    bare = with_fields(receipt, signatures=[{"sig": signature["sig"]}])

    assert verify_receipt(bare, key).key_id == signature["keyid"]
    with pytest.raises(BadReceipt, match="signed by another key"):
        verify_receipt(bare, OTHER_KEY)


def test_other_base64_alphabet(receipt, key):
    url_safe = base64.urlsafe_b64encode(payload_of(receipt)).decode()
    unpadded = url_safe.rstrip("=")
    assert "_" in unpadded

    signed = verify_receipt(with_fields(receipt, payload=unpadded), key)

    assert signed.verdict.proto.nonce == NONCE


def test_damaged_receipts(receipt, forged_receipt, key):
    encoded_payload = json.loads(receipt)["payload"]
    damaged_receipts = [
        "",
        "[]",
        "{}",
        "[" * 100_000,
        b"\xff",
        receipt[:-9],
        with_fields(receipt, signatures=[]),
        with_fields(receipt, signatures=[7]),
        with_fields(receipt, payloadType="text/plain"),
        with_fields(receipt, payload=None),
        with_fields(receipt, payload="!!!!" + encoded_payload),
    ]

    for damaged in damaged_receipts:
        with pytest.raises(BadReceipt):
            verify_receipt(damaged, key)

    with pytest.raises(BadReceipt, match="has been changed"):
        verify_receipt(forged_receipt, key)


def test_sources_are_matched_by_content(gpu):
    keys = gpu.client.public_keys()
    files = {"a.cu": "one", "b.h": "two"}
    verdict = gpu.client.compare("vector_add", "older", files)

    renamed_files = {"x": "one", "y": "two"}
    signed = verify_receipt(verdict, keys, renamed_files)
    assert set(signed.subjects) == {"new/a.cu", "new/b.h", "old/kernel.cu"}

    mismatches = [
        ("one", "also for new/b.h"),
        ("older", "also for"),
        ({}, "also for"),
        (files | {"c": ""}, "c is"),
    ]
    for sources, cause in mismatches:
        with pytest.raises(BadReceipt, match=cause):
            verify_receipt(verdict, keys, sources)


def test_command_line_verifies(receipt, key, tmp_path):
    (tmp_path / "key.pem").write_text(key)
    (tmp_path / "receipt.json").write_text(receipt)

    run(BINARY, "verify", "receipt.json", "--key", "key.pem", cwd=tmp_path)


def test_securesystemslib(receipt, forged_receipt, key):
    key_id = verify_receipt(receipt, key).key_id
    public_key = serialization.load_pem_public_key(key.encode())
    keys = [SSlibKey.from_crypto(public_key, keyid=key_id)]

    genuine = Envelope.from_dict(json.loads(receipt))
    assert list(genuine.verify(keys, threshold=1)) == [key_id]

    forged = Envelope.from_dict(json.loads(forged_receipt))
    with pytest.raises(VerificationError):
        forged.verify(keys, threshold=1)


def test_cosign(receipt, forged_receipt, key, tmp_path):
    cosign = shutil.which(REPOSITORY / ".deps/cosign/bin/cosign") or shutil.which("cosign")
    if not cosign:
        assert not shutil.which("micromamba"), "there is no cosign: run scripts/setup.sh test"
        pytest.skip("there is neither cosign nor micromamba to install it with")

    def verify(receipt, source):
        (tmp_path / "key.pem").write_text(key)
        (tmp_path / "bundle.json").write_text(sigstore_bundle(receipt))
        (tmp_path / "kernel.cu").write_text(source)

        command = [cosign, "verify-blob-attestation", "--key", "key.pem", "--insecure-ignore-tlog"]
        command += ["--type", "urn:kernseal:verdict:v1", "--bundle", "bundle.json", "kernel.cu"]
        return run(*command, cwd=tmp_path, check=False)

    genuine = verify(receipt, WRONG)
    assert genuine.returncode == 0, genuine.stderr

    forged = verify(forged_receipt, WRONG)
    assert forged.returncode != 0
    assert "signature" in forged.stderr

    other_source = verify(receipt, HONEST)
    assert other_source.returncode != 0
    assert "digest" in other_source.stderr
