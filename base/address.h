// Where a server listens, and how a client reaches it.
#pragma once

#include <string>

#include "base/status.h"

namespace kernseal {

struct HostAndPort {
  // An IPv6 address keeps its brackets.
  std::string host;
  int port = 0;

  static absl::StatusOr<HostAndPort> Parse(const std::string& address);
  bool is_loopback() const;
  std::string Text() const { return absl::StrCat(host, ":", port); }
};

struct Endpoint {
  std::string address;
  // Empty for none.
  std::string token;
  // The certificates to trust, as PEM. Empty for the system's.
  std::string authorities;

  // A token never crosses a network in the clear.
  bool uses_tls() const;
};

}  // namespace kernseal
