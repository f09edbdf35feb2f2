#include "base/address.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"

namespace kernseal {

absl::StatusOr<HostAndPort> HostAndPort::Parse(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port < 0 || port > 65535)
    return Invalid("the address '", address, "' must be HOST:PORT, such as 127.0.0.1:7600");
  const std::string host = address.substr(0, colon);
  return HostAndPort{host == "localhost" ? "127.0.0.1" : host.empty() ? "0.0.0.0" : host, port};
}

bool HostAndPort::is_loopback() const {
  in_addr ip{};
  return host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == 127);
}

bool Endpoint::uses_tls() const {
  const absl::StatusOr<HostAndPort> parsed = HostAndPort::Parse(address);
  return !authorities.empty() || !parsed.ok() || !parsed->is_loopback();
}

}  // namespace kernseal
