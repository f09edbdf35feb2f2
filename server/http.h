// A listener for GET requests, which serves the web pages and the metrics.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "server/service.h"

namespace kernseal {

inline constexpr int kHttpOk = 200;
inline constexpr int kHttpUnauthorized = 401;
inline constexpr int kHttpNotFound = 404;
inline constexpr int kHttpMethodNotAllowed = 405;
inline constexpr int kHttpInternalError = 500;
inline constexpr int kHttpUnavailable = 503;

// A handler's whole answer to one request.
struct HttpReply {
  int status = kHttpOk;
  // For the Content-Type header.
  std::string type;
  std::string body;
};

// Says why the certificate and the key cannot be served with, if they cannot. Having neither is
// fine.
absl::Status CheckTls(const Tls& tls);

// The HTTP status that stands for a failure.
int HttpStatusOf(const absl::Status& status);

// Gives every GET and HEAD request to one handler, and refuses other methods. Every reply forbids
// scripts, frames and outside assets.
//
// It serves on threads of its own, and stops when destroyed. Whatever the handler refers to must
// outlive it.
class HttpListener {
 public:
  // Called from several threads. `authorization` is the value of that header, if there is one.
  using Handler = std::function<HttpReply(const std::string& path,
                                          const std::optional<std::string>& authorization)>;

  // Port 0 picks a free one. `tls` should have passed CheckTls. FAILED_PRECONDITION if it cannot
  // listen there.
  static absl::StatusOr<std::unique_ptr<HttpListener>> Start(const HostAndPort& address,
                                                             const Tls& tls,
                                                             const Handler& handler);
  virtual ~HttpListener() = default;

  // Such as "http://127.0.0.1:7680", with the port that it got.
  virtual std::string url() const = 0;
};

}  // namespace kernseal
