#include "evaluator/worker/connection.h"

#include <mutex>
#include <set>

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

  absl::StatusOr<v1::LeaseResponse> Lease(const v1::LeaseRequest& request) override {
    grpc::ClientContext context;
    {
      const std::scoped_lock lock(mutex_);
      if (stopped_) return absl::CancelledError("the worker is stopping");
      leasing_.insert(&context);
    }
    absl::StatusOr<v1::LeaseResponse> response = Call(&Stub::Lease, request, context);
    const std::scoped_lock lock(mutex_);
    leasing_.erase(&context);
    // A server that is going down cancels calls too.
    if (absl::IsCancelled(response.status()) && !stopped_)
      return absl::UnavailableError(response.status().message());
    return response;
  }

  void StopLeasing() override {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    for (grpc::ClientContext* context : leasing_) context->TryCancel();
  }

 private:
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request,
                                grpc::ClientContext& context) {
    Authorize(endpoint_, context);
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(25));
    Response response;
    RETURN_IF_ERROR(FromGrpc((stub_.*method)(&context, request, &response)));
    return response;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) {
    grpc::ClientContext context;
    return Call(method, request, context);
  }

  const Endpoint endpoint_;
  Stub stub_;
  std::mutex mutex_;
  bool stopped_ = false;
  std::set<grpc::ClientContext*> leasing_;
};

}  // namespace

std::unique_ptr<Connection> Connection::Open(const Endpoint& endpoint) {
  return std::make_unique<GrpcConnection>(endpoint);
}

}  // namespace kernseal
