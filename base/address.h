// Where a server listens, and how a client reaches it.
#pragma once

#include <string>

#include "base/status.h"

namespace kernseal {

// An address that was given as HOST:PORT. No name in it has been looked up.
struct HostAndPort {
  // An IPv6 address keeps its brackets.
  std::string host;
  int port = 0;

  // "localhost" becomes 127.0.0.1, and an empty host 0.0.0.0. INVALID_ARGUMENT without a port.
  static absl::StatusOr<HostAndPort> Parse(const std::string& address);

  // True only for an address in 127.0.0.0/8, and for [::1]. A name is never loopback.
  bool is_loopback() const;

  std::string Text() const { return absl::StrCat(host, ":", port); }
};

// All that a client needs to call a server. It holds a secret, so it must not be logged.
struct Endpoint {
  std::string address;
  // Empty for none.
  std::string token;
  // The certificates to trust, as PEM. Empty for the system's.
  std::string authorities;

  // True unless the address is loopback and there are no `authorities`, so that a token never
  // crosses a network in the clear.
  bool uses_tls() const;
};

}  // namespace kernseal
