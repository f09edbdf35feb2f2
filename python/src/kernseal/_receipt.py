"""Offline verification of receipts.

A receipt is a DSSE envelope. Its payload is an in-toto statement, whose subjects are the source
files and whose predicate is the verdict.
"""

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
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from google.protobuf import json_format

from kernseal._errors import BadReceipt
from kernseal._outcome import Outcome
from kernseal._source import Source, files_of
from kernseal._verdict import Verdict
from kernseal.v1 import verdict_pb2

# The content itself, or the path of a file that holds it. A str is never a path.
Document: TypeAlias = str | bytes | os.PathLike[str]

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:kernseal:verdict:v1"

_PEM_PUBLIC_KEY = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")

# What comes of reading JSON that is damaged, or has the wrong shape.
_MALFORMED_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    json_format.ParseError,
)


@dataclass(frozen=True)
class Receipt:
    """What a genuine receipt says. Genuine does not mean passed: rejections are signed too."""

    verdict: Verdict
    # The SHA-256 of each file, by name.
    subjects: Mapping[str, str]
    # The fingerprint of the key that signed it.
    key_id: str


def verify_receipt(
    receipt: Document | Verdict, keys: Document | Iterable[Document], sources: Source | None = None
) -> Receipt:
    """Checks a receipt, without calling a server, and returns what it says.

    Raises BadReceipt unless one of the PEM keys signed it and, if `sources` are given, it is for
    just those. Raises ValueError if there is no key, or one that is not a public Ed25519 key.
    """
    trusted_keys = {_fingerprint(key): key for key in _load_keys(keys)}
    if not trusted_keys:
        raise ValueError("no key was given")

    content = _receipt_bytes(receipt)
    try:
        envelope = json.loads(content)
        if envelope["payloadType"] != _PAYLOAD_TYPE:
            raise BadReceipt(f"the receipt's payload type is not {_PAYLOAD_TYPE}")

        payload = _decode_base64(envelope["payload"])
        key_id = _verify_signatures(envelope["signatures"], payload, trusted_keys)
        subjects, proto = _parse_statement(payload)
    except _MALFORMED_ERRORS as error:
        raise _not_a_receipt(error) from error

    if sources is not None:
        _check_sources(subjects, proto.compared, sources)

    verdict = Verdict(Outcome.of(proto), proto, json.dumps(envelope))
    return Receipt(verdict, subjects, key_id)


def sigstore_bundle(receipt: Document | Verdict) -> str:
    """The receipt as the JSON that cosign's --bundle reads.

    This verifies nothing, and raises BadReceipt only if there is no signed envelope to wrap.
    """
    content = _receipt_bytes(receipt)
    try:
        envelope = json.loads(content)
        key_id = envelope["signatures"][0].get("keyid") or ""
    except (*_MALFORMED_ERRORS, AttributeError) as error:
        raise _not_a_receipt(error) from error

    bundle = {
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {"publicKey": {"hint": key_id}},
        "dsseEnvelope": envelope,
    }
    return json.dumps(bundle)


def _not_a_receipt(cause: Exception) -> BadReceipt:
    return BadReceipt(f"not a receipt: {type(cause).__name__}: {cause}")


def _document_bytes(document: Document) -> bytes:
    if isinstance(document, os.PathLike):
        return Path(document).read_bytes()
    if isinstance(document, str):
        return document.encode(errors="replace")
    return document


def _receipt_bytes(receipt: Document | Verdict) -> bytes:
    if not isinstance(receipt, Verdict):
        return _document_bytes(receipt)

    if receipt.receipt is None:
        raise BadReceipt(f"this {receipt.outcome} verdict has no receipt")
    return receipt.receipt.encode()


def _load_keys(keys: Document | Iterable[Document]) -> Iterator[Ed25519PublicKey]:
    """A document may hold several keys."""
    documents = [keys] if isinstance(keys, str | bytes | os.PathLike) else keys

    for document in documents:
        pems = _PEM_PUBLIC_KEY.findall(_document_bytes(document))
        if not pems:
            raise ValueError("a key must be a PEM public key, as text or as a pathlib.Path")

        for pem in pems:
            key = load_pem_public_key(pem)
            if not isinstance(key, Ed25519PublicKey):
                raise ValueError("a key must be an Ed25519 key")
            yield key


def _fingerprint(key: Ed25519PublicKey) -> str:
    """OpenSSH's fingerprint, which a receipt uses as the key's id."""
    openssh_line = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    blob = base64.b64decode(openssh_line.split()[1])

    digest = hashlib.sha256(blob).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _decode_base64(text: str) -> bytes:
    """Either alphabet, with or without padding, but no other spelling of the same bytes."""
    standard = text.replace("-", "+").replace("_", "/")
    padded = standard + "=" * (-len(text) % 4)

    content = base64.b64decode(padded)
    if base64.b64encode(content).decode() != padded:
        raise BadReceipt("the receipt holds damaged base64")
    return content


def _verify_signatures(
    signatures: list[dict[str, Any]], payload: bytes, trusted_keys: Mapping[str, Ed25519PublicKey]
) -> str:
    """Returns the id of a trusted key that signed the payload, or raises BadReceipt."""
    # DSSE makes the id an optional hint.
    signers = [dict(signature).get("keyid") for signature in signatures]
    candidates = [
        (key_id, signature)
        for signer, signature in zip(signers, signatures, strict=True)
        for key_id in trusted_keys
        if not signer or signer == key_id
    ]
    if not candidates:
        expected = " or ".join(trusted_keys)
        raise BadReceipt(f"the receipt is signed by {signers!r:.200}, not by {expected}")

    # DSSE signs this "pre-authentication encoding", rather than the bare payload.
    payload_type = _PAYLOAD_TYPE.encode()
    signed = b"DSSEv1 %d %b %d %b" % (len(payload_type), payload_type, len(payload), payload)

    for key_id, signature in candidates:
        try:
            trusted_keys[key_id].verify(_decode_base64(signature["sig"]), signed)
        except InvalidSignature:
            continue
        return key_id

    or_else = "" if all(signers) else ", or is signed by another key"
    raise BadReceipt(f"the signature does not match: the receipt has been changed{or_else}")


def _parse_statement(payload: bytes) -> tuple[dict[str, str], verdict_pb2.Verdict]:
    """The SHA-256 of each file by name, and the verdict."""
    statement = json.loads(payload)
    types = (statement["_type"], statement["predicateType"])
    if types != (_STATEMENT_TYPE, _PREDICATE_TYPE):
        raise BadReceipt("the statement is not a verdict that this package can read")

    subjects = {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]}

    # A newer server may sign fields that this package does not know.
    verdict = verdict_pb2.Verdict()
    json_format.ParseDict(statement["predicate"], verdict, ignore_unknown_fields=True)
    return subjects, verdict


def _check_sources(subjects: Mapping[str, str], compared: bool, sources: Source) -> None:
    """Matches by content, whatever the names. A comparison's old side may be left out."""
    given_names = {}
    for file in files_of(sources):
        digest = hashlib.sha256(file.content).hexdigest()
        given_names[digest] = file.name

    for digest, name in given_names.items():
        if digest not in subjects.values():
            raise BadReceipt(f"{name} is not a file that this receipt is for")

    for name, digest in subjects.items():
        if digest in given_names:
            continue

        on_old_side = compared and name.startswith("old/")
        if not on_old_side:
            raise BadReceipt(f"the receipt is also for {name}, which was not given")
