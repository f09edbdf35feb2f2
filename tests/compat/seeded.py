"""The fixtures' signing keys and tokens. They follow from a public seed, so none is committed.

The fixtures hold their public halves and hashes, so nothing here may change.
"""

import hashlib

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

SEED = "kernseal compatibility tests"


def _derive(purpose):
    return hashlib.sha256(f"{SEED}: {purpose}".encode()).digest()


def _write_private(path, content):
    path.touch(mode=0o600)
    path.write_bytes(content)


def token(id):
    return f"ks_{id}_{_derive(f'token {id}').hex()}"


def worker_token():
    return _derive("worker token").hex()


def write_secrets(state, key="present"):
    """Gives a state folder its worker token, and the signing key "old" or "present"."""
    private_key = Ed25519PrivateKey.from_private_bytes(_derive(f"{key} key"))
    pem = private_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write_private(state / "signing-key.pem", pem)
    _write_private(state / "worker-token", worker_token().encode())
