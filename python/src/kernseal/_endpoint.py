"""Which server to call, and with what credentials."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from kernseal._errors import KernsealError, ServiceError
from kernseal._local_server import LocalServer

# The brackets are for an IPv6 address.
_HOST_AND_PORT = re.compile(r"(\[[^\]]+\]|[^\s:/]+):\d+")

# A proxy drops a connection that is silent while a verdict is awaited. The server allows a ping
# every 10 s.
_PING_MILLISECONDS = 20_000


@dataclass(frozen=True)
class Endpoint:
    """All that is needed to open a channel to one server. It holds no channel itself."""

    address: str
    token: str = field(default="", repr=False)
    ca: bytes | None = field(default=None, repr=False)
    # A server that was started for this endpoint alone.
    owned_server: LocalServer | None = None

    @property
    def loopback(self) -> bool:
        """Whether the address is this machine's by its spelling. No name is looked up."""
        host, _, _ = self.address.rpartition(":")
        host = host.strip("[]")
        if host.lower() == "localhost":
            return True

        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False

    @property
    def credentials(self) -> grpc.ChannelCredentials | None:
        """None for a connection without TLS."""
        if self.ca is None and self.loopback:
            return None
        return grpc.ssl_channel_credentials(self.ca)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """What goes with every call."""
        if not self.token:
            return ()
        return (("authorization", f"Bearer {self.token}"),)

    @property
    def options(self) -> list[tuple[str, int]]:
        """The channel's arguments."""
        return [
            ("grpc.enable_http_proxy", int(not self.loopback)),
            ("grpc.max_receive_message_length", -1),
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.max_reconnect_backoff_ms", 2000),
            ("grpc.keepalive_time_ms", _PING_MILLISECONDS),
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]

    def error(self, code: grpc.StatusCode, details: str | None) -> ServiceError:
        """The exception for a failed call, with a hint where the endpoint may be the cause."""
        message = details or "no reason was given"

        if code is grpc.StatusCode.UNAVAILABLE:
            security = "with TLS" if self.credentials else "without TLS"
            message = f"the server at {self.address} ({security}): {message}"
        elif code is grpc.StatusCode.UNAUTHENTICATED and not self.token:
            message += ". Pass token=, or set KERNSEAL_TOKEN"

        return ServiceError(code.name, message)

    def close(self) -> None:
        """Ends the owned server, if there is one."""
        if self.owned_server:
            self.owned_server.close()


def resolve(
    server: str | LocalServer | None, token: str | None, ca: str | os.PathLike[str] | None
) -> Endpoint:
    """The endpoint that the arguments name, or else the environment, or else a new local server.

    Raises ValueError for a malformed address or token, and KernsealError for a bad CA file or a
    server that does not start.
    """
    if isinstance(server, LocalServer):
        return Endpoint(server.address, token or "")

    address = server or os.environ.get("KERNSEAL_SERVER")
    if not address:
        local_server = LocalServer()
        return Endpoint(local_server.address, owned_server=local_server)
    if not _HOST_AND_PORT.fullmatch(address):
        raise ValueError(f"the address {address!r} must be HOST:PORT, such as 127.0.0.1:7600")

    if token is None:
        token = os.environ.get("KERNSEAL_TOKEN", "")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of ASCII")

    if ca is None:
        ca = os.environ.get("KERNSEAL_CA")
    certificates = _read_ca(Path(ca)) if ca else None

    return Endpoint(address, token, certificates)


def _read_ca(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise KernsealError(f"cannot read the CA file {path}: {error.strerror}") from error

    if b"-----BEGIN CERTIFICATE-----" not in content:
        raise KernsealError(f"the CA file {path} holds no PEM certificate")
    return content
