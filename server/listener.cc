#include "server/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"
#include "kernseal/v1/board.grpc.pb.h"
#include "kernseal/v1/service.grpc.pb.h"
#include "kernseal/v1/worker.grpc.pb.h"
#include "kernseal/wire/rpc_status.pb.h"
#include "proto/channel.h"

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

// Every call comes through here. Permission is checked before anything is looked up.
grpc::Status Handle(Service& service, ServerContext* context, Need need,
                    const std::function<absl::Status(const Call&)>& handle) {
  std::optional<std::string> authorization;
  if (const auto found = context->client_metadata().find("authorization");
      found != context->client_metadata().end())
    authorization.emplace(found->second.data(), found->second.size());
  const absl::StatusOr<Caller> caller = service.access.Check(authorization, need);
  // A call that waits ends once its token is revoked.
  absl::Status revoked;
  const auto abandoned = [&] {
    if (const absl::Status now = service.access.Check(authorization, need).status();
        absl::IsUnauthenticated(now))
      revoked = now;
    return !revoked.ok() || context->IsCancelled();
  };
  absl::Status status = caller.ok() ? handle({*caller, abandoned}) : caller.status();
  if (!revoked.ok()) status = revoked;
  if (!status.ok()) service.metrics.CountError(status.code());
  return ToGrpc(status);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNSEAL_RPC(name, need, part)                                                   \
  grpc::Status name(ServerContext* context, const v1::name##Request* request,            \
                    v1::name##Response* response) override {                             \
    return Handle(service_, context, Need::need, [&](const Call& call) -> absl::Status { \
      ASSIGN_OR_RETURN(*response, service_.part.name(call, *request));                   \
      return absl::OkStatus();                                                           \
    });                                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

class EvaluationService final : public v1::EvaluationService::Service {
 public:
  explicit EvaluationService(kernseal::Service& service) : service_(service) {}

  KERNSEAL_RPC(Evaluate, kSubmitter, coordinator)
  KERNSEAL_RPC(Submit, kSubmitter, coordinator)
  KERNSEAL_RPC(GetEvaluation, kSubmitter, coordinator)
  KERNSEAL_RPC(ListEvaluations, kSubmitter, coordinator)
  KERNSEAL_RPC(CancelEvaluation, kSubmitter, coordinator)
  KERNSEAL_RPC(ListProblems, kSubmitter, coordinator)
  KERNSEAL_RPC(GetProblem, kSubmitter, coordinator)
  KERNSEAL_RPC(GetPublicKey, kAnyone, coordinator)
  KERNSEAL_RPC(PushProblem, kAdmin, coordinator)

  grpc::Status WatchEvaluation(ServerContext* context, const v1::WatchEvaluationRequest* request,
                               grpc::ServerWriter<v1::WatchEvaluationResponse>* writer) override {
    const auto send = [&](const v1::Evaluation& evaluation) {
      v1::WatchEvaluationResponse response;
      *response.mutable_evaluation() = evaluation;
      writer->Write(response);
    };
    return Handle(service_, context, Need::kSubmitter, [&](const Call& call) {
      return service_.coordinator.Watch(call, request->id(), send);
    });
  }

 private:
  kernseal::Service& service_;
};

class BoardService final : public v1::BoardService::Service {
 public:
  explicit BoardService(kernseal::Service& service) : service_(service) {}

  KERNSEAL_RPC(ListBoards, kSubmitter, boards)
  KERNSEAL_RPC(GetBoard, kSubmitter, boards)
  KERNSEAL_RPC(SubmitEntry, kSubmitter, boards)
  KERNSEAL_RPC(ExportBoard, kSubmitter, boards)
  KERNSEAL_RPC(CreateBoard, kAdmin, boards)
  KERNSEAL_RPC(CloseBoard, kAdmin, boards)
  KERNSEAL_RPC(DisqualifyEntry, kAdmin, boards)
  KERNSEAL_RPC(RejudgeBoard, kAdmin, boards)

 private:
  kernseal::Service& service_;
};

class WorkerService final : public v1::WorkerService::Service {
 public:
  explicit WorkerService(kernseal::Service& service) : service_(service) {}

  KERNSEAL_RPC(Register, kWorker, dispatcher)
  KERNSEAL_RPC(Lease, kWorker, dispatcher)
  KERNSEAL_RPC(GetPack, kWorker, dispatcher)
  KERNSEAL_RPC(Renew, kWorker, dispatcher)
  KERNSEAL_RPC(Finish, kWorker, dispatcher)
  KERNSEAL_RPC(Leave, kWorker, dispatcher)

 private:
  kernseal::Service& service_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsOf(const Tls& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  auto& pair = options.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.private_key, ReadFile(tls.key, limits::kSmallFileBytes));
  ASSIGN_OR_RETURN(pair.cert_chain, ReadFile(tls.certificate, limits::kSmallFileBytes));
  return grpc::SslServerCredentials(options);
}

class GrpcListener : public Listener {
 public:
  explicit GrpcListener(Service& service)
      : evaluations_(service), boards_(service), workers_(service) {}

  ~GrpcListener() override {
    if (server_ != nullptr)
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  absl::Status Listen(const HostAndPort& address, const Tls& tls, bool local_workers) {
    ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(tls));
    AdoptGrpcLog();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    address_.host = address.host;
    builder.AddListeningPort(address.Text(), credentials, &address_.port);
    if (tls.enabled() && local_workers)
      builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &plain_port_);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10000);
    // Otherwise a thread starts and ends for nearly every call.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 32);
    // With room to spare, so that a submission just over the limit gets our own message.
    builder.SetMaxReceiveMessageSize(2 * limits::kSubmissionBytes);
    builder.RegisterService(&evaluations_).RegisterService(&boards_).RegisterService(&workers_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr || address_.port == 0)
      return Unmet("cannot listen on ", address.Text(), "; is another server using it?");
    SetServing(false);
    return absl::OkStatus();
  }

  HostAndPort address() const override { return address_; }
  HostAndPort local_address() const override {
    return plain_port_ != 0 ? HostAndPort{"127.0.0.1", plain_port_} : address_;
  }

  void SetServing(bool serving) override {
    for (const char* service :
         {"", v1::EvaluationService::service_full_name(), v1::BoardService::service_full_name()})
      server_->GetHealthCheckService()->SetServingStatus(service, serving);
  }

 private:
  EvaluationService evaluations_;
  BoardService boards_;
  WorkerService workers_;
  std::unique_ptr<grpc::Server> server_;
  HostAndPort address_;
  int plain_port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(Service& service,
                                                          const HostAndPort& address,
                                                          const Tls& tls, bool local_workers) {
  auto listener = std::make_unique<GrpcListener>(service);
  RETURN_IF_ERROR(listener->Listen(address, tls, local_workers));
  return listener;
}

}  // namespace kernseal
