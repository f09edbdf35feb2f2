// The gRPC face of a service, with health and reflection.
#pragma once

#include <memory>

#include "base/address.h"
#include "server/service.h"

namespace kernseal {

// Shuts down when destroyed. Stop the coordinator first, so that waiting calls end.
class Listener {
 public:
  // Port 0 picks a free one. With TLS and `local_workers`, it also listens on a plain port of
  // loopback, for them.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(Service& service,
                                                         const HostAndPort& address, const Tls& tls,
                                                         bool local_workers);
  virtual ~Listener() = default;

  // With the port that it got.
  virtual HostAndPort address() const = 0;
  virtual HostAndPort local_address() const = 0;
  // What the health service answers.
  virtual void SetServing(bool serving) = 0;
};

}  // namespace kernseal
