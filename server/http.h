// A listener for GET requests.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "server/service.h"

namespace kernseal {

struct HttpReply {
  int status = 200;
  std::string type;
  std::string body;
};

// Says why the certificate and the key cannot be served with, if they cannot.
absl::Status CheckTls(const Tls& tls);

// The HTTP status that stands for a failure.
int HttpStatusOf(const absl::Status& status);

// Stops when destroyed. Every reply forbids scripts, frames and outside assets.
class HttpListener {
 public:
  // Called from several threads.
  using Handler = std::function<HttpReply(const std::string& path,
                                          const std::optional<std::string>& authorization)>;

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpListener>> Start(const HostAndPort& address,
                                                             const Tls& tls,
                                                             const Handler& handler);
  virtual ~HttpListener() = default;

  // With the port that it got.
  virtual std::string url() const = 0;
};

}  // namespace kernseal
