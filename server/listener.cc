#include "server/listener.h"

#include <arpa/inet.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "absl/strings/numbers.h"
#include "base/crypto.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"
#include "kernseal/v1/service.grpc.pb.h"
#include "kernseal/v1/worker.grpc.pb.h"
#include "kernseal/wire/rpc_status.pb.h"

namespace kernseal {
namespace {

using grpc::ServerContext;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  // The message travels twice, in metadata that clients limit to 8 KiB.
  const std::string message = Printable(status.message(), 1500);
  wire::ErrorInfo info;
  info.set_reason(absl::StatusCodeToString(status.code()));
  info.set_domain("kernseal");
  wire::RpcStatus details;
  details.set_code(status.raw_code());
  details.set_message(message);
  wire::RpcStatus::Detail& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  return {static_cast<grpc::StatusCode>(status.code()), message, details.SerializeAsString()};
}

template <typename T>
grpc::Status Answer(absl::StatusOr<T> result, T* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

Coordinator::Abandoned Gone(ServerContext* context) {
  return [context] { return context->IsCancelled(); };
}

class EvaluationService final : public v1::EvaluationService::Service {
 public:
  explicit EvaluationService(Coordinator& coordinator) : coordinator_(coordinator) {}

  grpc::Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                        v1::EvaluateResponse* response) override {
    const absl::StatusOr<v1::Evaluation> queued = coordinator_.Submit(request->submission(), request->request_id());
    if (!queued.ok()) return ToGrpc(queued.status());
    absl::StatusOr<v1::Evaluation> ended =
        coordinator_.Follow(queued->id(), Gone(context), [](const v1::Evaluation&) {});
    if (!ended.ok() && request->request_id().empty()) coordinator_.store().Cancel(queued->id()).IgnoreError();
    return Answer(std::move(ended), response->mutable_evaluation());
  }

  grpc::Status Submit(ServerContext* /*context*/, const v1::SubmitRequest* request,
                      v1::SubmitResponse* response) override {
    return Answer(coordinator_.Submit(request->submission(), request->request_id()), response->mutable_evaluation());
  }

  grpc::Status GetEvaluation(ServerContext* /*context*/, const v1::GetEvaluationRequest* request,
                             v1::GetEvaluationResponse* response) override {
    return Answer(coordinator_.store().Get(request->id()), response->mutable_evaluation());
  }

  grpc::Status ListEvaluations(ServerContext* /*context*/, const v1::ListEvaluationsRequest* request,
                               v1::ListEvaluationsResponse* response) override {
    return Answer(coordinator_.List(*request), response);
  }

  grpc::Status WatchEvaluation(ServerContext* context, const v1::WatchEvaluationRequest* request,
                               grpc::ServerWriter<v1::WatchEvaluationResponse>* writer) override {
    const auto send = [&](const v1::Evaluation& evaluation) {
      v1::WatchEvaluationResponse response;
      *response.mutable_evaluation() = evaluation;
      writer->Write(response);
    };
    return ToGrpc(coordinator_.Follow(request->id(), Gone(context), send).status());
  }

  grpc::Status CancelEvaluation(ServerContext* /*context*/, const v1::CancelEvaluationRequest* request,
                                v1::CancelEvaluationResponse* response) override {
    const absl::Status status = coordinator_.store().Cancel(request->id());
    return status.ok() ? Answer(coordinator_.store().Get(request->id()), response->mutable_evaluation())
                       : ToGrpc(status);
  }

  grpc::Status ListProblems(ServerContext* /*context*/, const v1::ListProblemsRequest* request,
                            v1::ListProblemsResponse* response) override {
    return Answer(coordinator_.ListProblems(*request), response);
  }

  grpc::Status GetProblem(ServerContext* /*context*/, const v1::GetProblemRequest* request,
                          v1::GetProblemResponse* response) override {
    const absl::StatusOr<const Problem*> problem = coordinator_.FindProblem(request->name());
    if (problem.ok()) *response->mutable_problem() = PublicView(**problem);
    return ToGrpc(problem.status());
  }

  grpc::Status GetPublicKey(ServerContext* /*context*/, const v1::GetPublicKeyRequest* /*request*/,
                            v1::GetPublicKeyResponse* response) override {
    response->set_pem(coordinator_.public_key().Pem());
    response->set_key_id(coordinator_.public_key().Id());
    return grpc::Status::OK;
  }

 private:
  Coordinator& coordinator_;
};

class WorkerService final : public v1::WorkerService::Service {
 public:
  WorkerService(Coordinator& coordinator, const std::string& token)
      : coordinator_(coordinator), authorization_("Bearer " + token) {}

  grpc::Status Register(ServerContext* context, const v1::RegisterRequest* request,
                        v1::RegisterResponse* /*response*/) override {
    return AsWorker(context, [&] { return ToGrpc(coordinator_.Register(*request)); });
  }

  grpc::Status Lease(ServerContext* context, const v1::LeaseRequest* request, v1::LeaseResponse* response) override {
    return AsWorker(context, [&] { return Answer(coordinator_.Lease(*request, Gone(context)), response); });
  }

  grpc::Status GetPack(ServerContext* context, const v1::GetPackRequest* request,
                       v1::GetPackResponse* response) override {
    return AsWorker(context, [&] {
      const absl::StatusOr<const Problem*> problem = coordinator_.FindProblem(request->problem());
      if (problem.ok()) response->mutable_files()->insert((*problem)->pack.begin(), (*problem)->pack.end());
      return ToGrpc(problem.status());
    });
  }

  grpc::Status Renew(ServerContext* context, const v1::RenewRequest* request,
                     v1::RenewResponse* /*response*/) override {
    return AsWorker(context, [&] { return ToGrpc(coordinator_.Renew(*request)); });
  }

  grpc::Status Finish(ServerContext* context, const v1::FinishRequest* request,
                      v1::FinishResponse* /*response*/) override {
    return AsWorker(context, [&] { return ToGrpc(coordinator_.Finish(*request)); });
  }

 private:
  // Whoever can finish a job can have any score signed.
  grpc::Status AsWorker(ServerContext* context, const std::function<grpc::Status()>& handle) const {
    const auto found = context->client_metadata().find("authorization");
    if (found != context->client_metadata().end() &&
        SecretsEqual({found->second.data(), found->second.size()}, authorization_))
      return handle();
    return ToGrpc(absl::UnauthenticatedError("this call needs the worker token from the server's state folder"));
  }

  Coordinator& coordinator_;
  const std::string authorization_;
};

// Gives the address without its port.
absl::StatusOr<std::string> LoopbackHost(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > 65535) {
    return Invalid("the address '", address, "' must be HOST:PORT, such as 127.0.0.1:7600");
  }
  const std::string host = address.substr(0, colon);
  if (host == "localhost") return "127.0.0.1";
  in_addr ip{};
  if (host == "[::1]" || (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == 127)) return host;
  return Invalid("'", host,
                 "' is not a loopback address. Callers are not authenticated, so the server listens on no other");
}

class GrpcListener : public Listener {
 public:
  GrpcListener(Coordinator& coordinator, const std::string& worker_token)
      : evaluations_(coordinator), workers_(coordinator, worker_token) {}

  ~GrpcListener() override {
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  absl::Status Listen(const std::string& address) {
    ASSIGN_OR_RETURN(const std::string host, LoopbackHost(address));
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(host + address.substr(address.rfind(':')), grpc::InsecureServerCredentials(), &port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // With room to spare, so that a submission just over the limit gets our own message.
    builder.SetMaxReceiveMessageSize(2 * kMaxSubmissionBytes);
    builder.RegisterService(&evaluations_).RegisterService(&workers_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr || port == 0) return Unmet("cannot listen on ", address, "; is another server using it?");
    address_ = absl::StrCat(host, ":", port);
    SetServing(false);
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }

  void SetServing(bool serving) override {
    for (const char* service : {"", v1::EvaluationService::service_full_name()})
      server_->GetHealthCheckService()->SetServingStatus(service, serving);
  }

 private:
  EvaluationService evaluations_;
  WorkerService workers_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(Coordinator& coordinator, const std::string& address,
                                                          const std::string& worker_token) {
  auto listener = std::make_unique<GrpcListener>(coordinator, worker_token);
  RETURN_IF_ERROR(listener->Listen(address));
  return listener;
}

}  // namespace kernseal
