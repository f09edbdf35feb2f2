// The gRPC face of a coordinator: both services, health and reflection.
#pragma once

#include <memory>
#include <string>

#include "server/coordinator.h"

namespace kernseal {

// Shuts down when destroyed. Stop the coordinator first, so that waiting calls end.
class Listener {
 public:
  // Refuses an address beyond loopback. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(Coordinator& coordinator, const std::string& address,
                                                         const std::string& worker_token);
  virtual ~Listener() = default;

  // With the port that it got.
  virtual const std::string& address() const = 0;
  // What the health service answers.
  virtual void SetServing(bool serving) = 0;
};

}  // namespace kernseal
