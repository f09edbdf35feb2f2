#include "server/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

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

// With gRPC's default, a thread starts and ends for nearly every call.
constexpr int kPollingThreads = 32;
// gRPC drops a client that pings more often. Ours ping half as often: see proto/channel.h.
constexpr int kLeastPingIntervalMs = 10000;
// The calls that are still running after this are cancelled.
constexpr std::chrono::seconds kShutdownTime(2);

constexpr char kLoopbackHost[] = "127.0.0.1";

// A serialized google.rpc.Status that holds an ErrorInfo.
std::string ErrorDetails(const absl::Status& status, const std::string& message) {
  wire::ErrorInfo info;
  info.set_reason(absl::StatusCodeToString(status.code()));
  info.set_domain("kernseal");

  wire::RpcStatus details;
  details.set_code(status.raw_code());
  details.set_message(message);

  wire::RpcStatus::Detail& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  return details.SerializeAsString();
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;

  const auto code = static_cast<grpc::StatusCode>(status.code());
  const std::string message = Printable(status.message(), limits::kErrorMessageBytes);
  return {code, message, ErrorDetails(status, message)};
}

std::optional<std::string> AuthorizationOf(const ServerContext& context) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find("authorization");
  if (found == metadata.end()) return std::nullopt;
  return std::string(found->second.data(), found->second.size());
}

using CallHandler = std::function<absl::Status(const Call&)>;

// Permission is checked before anything is looked up.
absl::Status HandleIfPermitted(Access& access, const ServerContext& context, Need need,
                               const CallHandler& handler) {
  const std::optional<std::string> authorization = AuthorizationOf(context);
  ASSIGN_OR_RETURN(const Caller caller, access.Check(authorization, need));

  // A call that waits ends once its token is revoked, and then fails with that reason.
  absl::Status revoked;
  const auto abandoned = [&] {
    const absl::Status recheck = access.Check(authorization, need).status();
    if (absl::IsUnauthenticated(recheck)) revoked = recheck;
    return !revoked.ok() || context.IsCancelled();
  };

  const absl::Status status = handler(Call{caller, abandoned});
  return revoked.ok() ? status : revoked;
}

// Every call comes through here.
grpc::Status Handle(Service& service, ServerContext* context, Need need,
                    const CallHandler& handler) {
  const absl::Status status = HandleIfPermitted(service.access, *context, need, handler);
  if (!status.ok()) service.metrics.CountError(status.code());
  return ToGrpc(status);
}

// Defines the unary call `name`. It needs the role `need`, and is served by the method of the same
// name in one `part` of the service.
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

// Within these three classes, a bare `Service` would be gRPC's base class.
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
  KERNSEAL_RPC(ImportProblem, kSubmitter, coordinator)
  KERNSEAL_RPC(GetPublicKey, kAnyone, coordinator)
  KERNSEAL_RPC(PushProblem, kAdmin, coordinator)
  KERNSEAL_RPC(WithdrawProblem, kAdmin, coordinator)

  grpc::Status WatchEvaluation(ServerContext* context, const v1::WatchEvaluationRequest* request,
                               grpc::ServerWriter<v1::WatchEvaluationResponse>* writer) override {
    const auto send = [&](const v1::Evaluation& evaluation) {
      v1::WatchEvaluationResponse response;
      *response.mutable_evaluation() = evaluation;
      writer->Write(response);
    };
    const auto watch = [&](const Call& call) {
      return service_.coordinator.Watch(call, request->id(), send);
    };

    return Handle(service_, context, Need::kSubmitter, watch);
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
  KERNSEAL_RPC(ReinstateEntry, kAdmin, boards)
  KERNSEAL_RPC(GrantAttempts, kAdmin, boards)
  KERNSEAL_RPC(ExtendBoard, kAdmin, boards)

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

void Configure(grpc::ServerBuilder& builder) {
  // Otherwise a second server on the same port would start, and take some of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);

  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kLeastPingIntervalMs);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kPollingThreads);
  builder.SetMaxReceiveMessageSize(limits::kRequestBytes);
}

class GrpcListener : public Listener {
 public:
  explicit GrpcListener(Service& service)
      : evaluations_(service), boards_(service), workers_(service) {}

  ~GrpcListener() override {
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + kShutdownTime);
  }

  absl::Status Listen(const HostAndPort& address, const Tls& tls, bool local_workers) {
    ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(tls));

    // These hold for the whole process, and must come before the builder.
    AdoptGrpcLog();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    // BuildAndStart writes the ports that it got.
    grpc::ServerBuilder builder;
    address_.host = address.host;
    builder.AddListeningPort(address.Text(), credentials, &address_.port);
    if (tls.enabled() && local_workers) {
      const HostAndPort any_port{kLoopbackHost, 0};
      builder.AddListeningPort(any_port.Text(), grpc::InsecureServerCredentials(), &plain_port_);
    }

    Configure(builder);
    builder.RegisterService(&evaluations_);
    builder.RegisterService(&boards_);
    builder.RegisterService(&workers_);

    server_ = builder.BuildAndStart();
    if (server_ == nullptr || address_.port == 0) {
      return Unmet("cannot listen on ", address.Text(), "; is another server using it?");
    }

    SetServing(false);
    return absl::OkStatus();
  }

  HostAndPort address() const override { return address_; }

  HostAndPort local_address() const override {
    if (plain_port_ == 0) return address_;
    return HostAndPort{kLoopbackHost, plain_port_};
  }

  void SetServing(bool serving) override {
    grpc::HealthCheckServiceInterface& health = *server_->GetHealthCheckService();

    // The empty name stands for the whole server.
    health.SetServingStatus("", serving);
    health.SetServingStatus(v1::EvaluationService::service_full_name(), serving);
    health.SetServingStatus(v1::BoardService::service_full_name(), serving);
  }

 private:
  EvaluationService evaluations_;
  BoardService boards_;
  WorkerService workers_;
  std::unique_ptr<grpc::Server> server_;

  HostAndPort address_;
  // 0 if there is none.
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
