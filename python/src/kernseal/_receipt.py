"""Offline verification of receipts."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from google.protobuf import json_format

from kernseal._errors import BadReceipt
from kernseal._outcome import Outcome
from kernseal._source import Source, files_of
from kernseal._verdict import Verdict
from kernseal.v1 import verdict_pb2

Document: TypeAlias = str | bytes | os.PathLike[str]

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:kernseal:verdict:v1"
_PEM = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, json_format.ParseError)


@dataclass(frozen=True)
class Receipt:
    """What a genuine receipt says. Genuine does not mean passed: rejections are signed too."""

    verdict: Verdict
    # The SHA-256 of each file, by name.
    subjects: Mapping[str, str]
    key_id: str


def verify_receipt(
    receipt: Document | Verdict, keys: Document | Iterable[Document], sources: Source | None = None
) -> Receipt:
    """Raises BadReceipt unless one of the PEM keys signed it and, if `sources` are given, it is for just those."""
    trusted = {_fingerprint(key): key for key in _load_keys(keys)}
    if not trusted:
        raise ValueError("no key was given")
    content = _receipt_bytes(receipt)
    try:
        envelope = json.loads(content)
        if envelope["payloadType"] != _PAYLOAD_TYPE:
            raise BadReceipt(f"the receipt's payload type is not {_PAYLOAD_TYPE}")
        payload = _decode(envelope["payload"])
        key_id = _signer(envelope["signatures"], payload, trusted)
        statement = json.loads(payload)
        if (statement["_type"], statement["predicateType"]) != (_STATEMENT_TYPE, _PREDICATE_TYPE):
            raise BadReceipt("the statement is not a verdict that this package can read")
        subjects = {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]}
        verdict = json_format.ParseDict(statement["predicate"], verdict_pb2.Verdict(), ignore_unknown_fields=True)
    except _MALFORMED as error:
        raise BadReceipt(f"not a receipt: {type(error).__name__}: {error}") from error
    if sources is not None:
        _match(subjects, verdict.compared, sources)
    return Receipt(Verdict(Outcome.of(verdict), verdict, json.dumps(envelope)), subjects, key_id)


def sigstore_bundle(receipt: Document | Verdict) -> str:
    """The receipt as the JSON that cosign's --bundle reads. This verifies nothing."""
    content = _receipt_bytes(receipt)
    try:
        envelope = json.loads(content)
        hint = envelope["signatures"][0]["keyid"]
    except _MALFORMED as error:
        raise BadReceipt(f"not a receipt: {type(error).__name__}: {error}") from error
    return json.dumps(
        {
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"publicKey": {"hint": hint}},
            "dsseEnvelope": envelope,
        }
    )


def _bytes(document: Document) -> bytes:
    if isinstance(document, os.PathLike):
        return Path(document).read_bytes()
    return document.encode(errors="replace") if isinstance(document, str) else document


def _receipt_bytes(receipt: Document | Verdict) -> bytes:
    if not isinstance(receipt, Verdict):
        return _bytes(receipt)
    if receipt.receipt is None:
        raise BadReceipt(f"this {receipt.outcome} verdict has no receipt")
    return receipt.receipt.encode()


def _load_keys(keys: Document | Iterable[Document]) -> Iterator[Ed25519PublicKey]:
    for document in [keys] if isinstance(keys, str | bytes | os.PathLike) else keys:
        pems = _PEM.findall(_bytes(document))
        if not pems:
            raise ValueError("a key must be a PEM public key, as text or as a pathlib.Path")
        for pem in pems:
            key = serialization.load_pem_public_key(pem)
            if not isinstance(key, Ed25519PublicKey):
                raise ValueError("a key must be an Ed25519 key")
            yield key


def _fingerprint(key: Ed25519PublicKey) -> str:
    blob = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).split()[1]
    return "SHA256:" + base64.b64encode(hashlib.sha256(base64.b64decode(blob)).digest()).decode().rstrip("=")


def _decode(text: str) -> bytes:
    """Either alphabet, with or without padding, but no other spelling of the same bytes."""
    standard = text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4)
    content = base64.b64decode(standard)
    if base64.b64encode(content).decode() != standard:
        raise BadReceipt("the receipt holds damaged base64")
    return content


def _signer(signatures: list[dict[str, Any]], payload: bytes, trusted: Mapping[str, Ed25519PublicKey]) -> str:
    signed = b"DSSEv1 %d %b %d %b" % (len(_PAYLOAD_TYPE), _PAYLOAD_TYPE.encode(), len(payload), payload)
    known = [signature for signature in signatures if signature["keyid"] in trusted]
    if not known:
        signers = [signature["keyid"] for signature in signatures]
        raise BadReceipt(f"the receipt is signed by {signers!r:.200}, not by {' or '.join(trusted)}")
    for signature in known:
        try:
            trusted[signature["keyid"]].verify(_decode(signature["sig"]), signed)
        except InvalidSignature:
            continue
        return str(signature["keyid"])
    raise BadReceipt("the signature does not match: the receipt has been changed")


def _match(subjects: Mapping[str, str], compared: bool, sources: Source) -> None:
    given = {hashlib.sha256(file.content).hexdigest(): file.name for file in files_of(sources)}
    for digest, name in given.items():
        if digest not in subjects.values():
            raise BadReceipt(f"{name} is not a file that this receipt is for")
    for name, digest in subjects.items():
        if digest not in given and not (compared and name.startswith("old/")):
            raise BadReceipt(f"the receipt is also for {name}, which was not given")
