"""Which server to call, and with what credentials."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from kernseal._errors import KernsealError, ServiceError
from kernseal._local_server import LocalServer


@dataclass(frozen=True)
class Endpoint:
    address: str
    token: str = field(default="", repr=False)
    ca: bytes | None = field(default=None, repr=False)
    # A server that was started for this endpoint alone.
    owned: LocalServer | None = None

    @property
    def loopback(self) -> bool:
        host = self.address.rpartition(":")[0].strip("[]")
        try:
            return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False

    @property
    def credentials(self) -> grpc.ChannelCredentials | None:
        """None for a connection without TLS."""
        return None if self.ca is None and self.loopback else grpc.ssl_channel_credentials(self.ca)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    @property
    def options(self) -> list[tuple[str, int]]:
        return [
            ("grpc.enable_http_proxy", int(not self.loopback)),
            ("grpc.max_receive_message_length", -1),
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.max_reconnect_backoff_ms", 2000),
            ("grpc.use_local_subchannel_pool", 1),
        ]

    def error(self, code: grpc.StatusCode, details: str | None) -> ServiceError:
        message = details or "no reason was given"
        if code is grpc.StatusCode.UNAVAILABLE:
            message = f"the server at {self.address} ({'with' if self.credentials else 'without'} TLS): {message}"
        elif code is grpc.StatusCode.UNAUTHENTICATED and not self.token:
            message += ". Pass token=, or set KERNSEAL_TOKEN"
        return ServiceError(code.name, message)

    def close(self) -> None:
        if self.owned:
            self.owned.close()


def resolve(server: str | LocalServer | None, token: str | None, ca: str | os.PathLike[str] | None) -> Endpoint:
    """Starts a local server if neither the arguments nor the environment name one."""
    if isinstance(server, LocalServer):
        return Endpoint(server.address, token or "")
    address = server or os.environ.get("KERNSEAL_SERVER")
    if not address:
        local = LocalServer()
        return Endpoint(local.address, owned=local)
    if not re.fullmatch(r"(\[[^\]]+\]|[^\s:/]+):\d+", address):
        raise ValueError(f"the address {address!r} must be HOST:PORT, such as 127.0.0.1:7600")
    token = (os.environ.get("KERNSEAL_TOKEN", "") if token is None else token).strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of ASCII")
    ca = os.environ.get("KERNSEAL_CA") if ca is None else ca
    return Endpoint(address, token, _read_ca(Path(ca)) if ca else None)


def _read_ca(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise KernsealError(f"cannot read the CA file {path}: {error.strerror}") from error
    if b"-----BEGIN CERTIFICATE-----" not in content:
        raise KernsealError(f"the CA file {path} holds no PEM certificate")
    return content
