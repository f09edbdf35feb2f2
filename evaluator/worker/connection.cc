#include "evaluator/worker/connection.h"

#include <chrono>
#include <mutex>
#include <set>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "kernseal/v1/worker.grpc.pb.h"
#include "proto/channel.h"

namespace kernseal {
namespace {

using Stub = v1::WorkerService::Stub;

class GrpcConnection : public Connection {
 public:
  explicit GrpcConnection(const Endpoint& endpoint)
      : endpoint_(endpoint), stub_(OpenChannel(endpoint)) {}

  absl::Status Register(const v1::RegisterRequest& request) override {
    return Call(&Stub::Register, request).status();
  }

  absl::StatusOr<v1::LeaseResponse> Lease(const v1::LeaseRequest& request) override {
    grpc::ClientContext context;
    {
      const std::scoped_lock lock(mutex_);
      if (stopped_) return absl::CancelledError("the worker is stopping");
      lease_calls_.insert(&context);
    }

    absl::StatusOr<v1::LeaseResponse> response = Call(&Stub::Lease, request, context);

    const std::scoped_lock lock(mutex_);
    lease_calls_.erase(&context);

    // A server that is going down cancels calls too.
    const bool cancelled_by_server = absl::IsCancelled(response.status()) && !stopped_;
    if (cancelled_by_server) return absl::UnavailableError(response.status().message());
    return response;
  }

  absl::StatusOr<v1::GetPackResponse> GetPack(const v1::GetPackRequest& request) override {
    return Call(&Stub::GetPack, request);
  }

  absl::Status Renew(const v1::RenewRequest& request) override {
    return Call(&Stub::Renew, request).status();
  }

  absl::Status Finish(const v1::FinishRequest& request) override {
    return Call(&Stub::Finish, request).status();
  }

  absl::Status Leave(const v1::LeaveRequest& request) override {
    return Call(&Stub::Leave, request).status();
  }

  void StopLeasing() override {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    for (grpc::ClientContext* context : lease_calls_) context->TryCancel();
  }

 private:
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request,
                                grpc::ClientContext& context) {
    Authorize(endpoint_, context);
    context.set_deadline(absl::ToChronoTime(absl::Now() + limits::kWorkerCallTime));

    Response response;
    const grpc::Status status = (stub_.*method)(&context, request, &response);
    RETURN_IF_ERROR(FromGrpc(status));
    return response;
  }

  // For a call that nothing cancels.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) {
    grpc::ClientContext context;
    return Call(method, request, context);
  }

  const Endpoint endpoint_;
  Stub stub_;

  std::mutex mutex_;
  bool stopped_ = false;
  // Of the calls to Lease that are under way. Each lies on its caller's stack.
  std::set<grpc::ClientContext*> lease_calls_;
};

}  // namespace

std::unique_ptr<Connection> Connection::Open(const Endpoint& endpoint) {
  return std::make_unique<GrpcConnection>(endpoint);
}

}  // namespace kernseal
