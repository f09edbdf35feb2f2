#include "base/address.h"

#include <arpa/inet.h>

#include <cstdint>

#include "absl/strings/numbers.h"

namespace kernseal {
namespace {

constexpr int kHighestPort = 65535;

// The first byte of every IPv4 loopback address.
constexpr uint32_t kLoopbackNetwork = 127;

}  // namespace

absl::StatusOr<HostAndPort> HostAndPort::Parse(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  const bool has_number =
      colon != std::string::npos && absl::SimpleAtoi(address.substr(colon + 1), &port);
  if (!has_number || port < 0 || port > kHighestPort) {
    return Invalid("the address '", address, "' must be HOST:PORT, such as 127.0.0.1:7600");
  }

  const std::string host = address.substr(0, colon);
  if (host == "localhost") return HostAndPort{"127.0.0.1", port};
  if (host.empty()) return HostAndPort{"0.0.0.0", port};
  return HostAndPort{host, port};
}

bool HostAndPort::is_loopback() const {
  if (host == "[::1]") return true;

  in_addr ip{};
  if (inet_pton(AF_INET, host.c_str(), &ip) != 1) return false;
  const uint32_t first_byte = ntohl(ip.s_addr) >> 24;
  return first_byte == kLoopbackNetwork;
}

bool Endpoint::uses_tls() const {
  const absl::StatusOr<HostAndPort> parsed = HostAndPort::Parse(address);
  const bool on_loopback = parsed.ok() && parsed->is_loopback();
  return !authorities.empty() || !on_loopback;
}

}  // namespace kernseal
