// The gRPC face of a service, with health and reflection.
#pragma once

#include <memory>

#include "base/address.h"
#include "server/service.h"

namespace kernseal {

// Serves EvaluationService, BoardService and WorkerService on gRPC's threads. For each call it
// checks the caller's token, hands the request to the service, and converts the status.
//
// It shuts down when destroyed. Stop the coordinator first, so that waiting calls end.
//
// Thread-safe.
class Listener {
 public:
  // `service` must outlive it. Port 0 picks a free one. With TLS and `local_workers`, it also
  // listens on a plain port of loopback, for them. FAILED_PRECONDITION if it cannot listen.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(Service& service,
                                                         const HostAndPort& address, const Tls& tls,
                                                         bool local_workers);
  virtual ~Listener() = default;

  // With the port that it got.
  virtual HostAndPort address() const = 0;

  // Where local workers connect: the plain port if there is one, and otherwise address().
  virtual HostAndPort local_address() const = 0;

  // What the health service answers, which is false at first. Calls are served either way.
  virtual void SetServing(bool serving) = 0;
};

}  // namespace kernseal
