// A worker's calls to its server, without gRPC's headers.
#pragma once

#include <memory>

#include "base/address.h"
#include "kernseal/v1/worker.pb.h"

namespace kernseal {

// A client of WorkerService. worker.proto describes each call.
//
// A call blocks, has a deadline, and is made only once. It fails with the server's status, or with
// gRPC's, such as UNAVAILABLE, if the server cannot be reached.
//
// Thread-safe.
class Connection {
 public:
  // Never fails: it connects at the first call, and again whenever it must.
  static std::unique_ptr<Connection> Open(const Endpoint& endpoint);
  virtual ~Connection() = default;

  virtual absl::Status Register(const v1::RegisterRequest& request) = 0;

  // Fails with CANCELLED only after StopLeasing.
  virtual absl::StatusOr<v1::LeaseResponse> Lease(const v1::LeaseRequest& request) = 0;

  virtual absl::StatusOr<v1::GetPackResponse> GetPack(const v1::GetPackRequest& request) = 0;
  virtual absl::Status Renew(const v1::RenewRequest& request) = 0;
  virtual absl::Status Finish(const v1::FinishRequest& request) = 0;
  virtual absl::Status Leave(const v1::LeaveRequest& request) = 0;

  // Cancels calls to Lease, now and from now on. The other calls go on working, so that the jobs in
  // hand can be finished.
  virtual void StopLeasing() = 0;
};

}  // namespace kernseal
