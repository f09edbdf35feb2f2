#include "cli/client.h"

#include <grpcpp/impl/codegen/client_unary_call.h>

#include <algorithm>
#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "kernseal/v1/service.grpc.pb.h"
#include "proto/channel.h"

namespace kernseal {
namespace {

using google::protobuf::Message;

constexpr absl::Duration kPatience = absl::Seconds(30);

// Every request is named after its call, in its service's file.
std::string MethodOf(const Message& request) {
  const std::string& name = request.GetDescriptor()->name();
  return absl::StrCat("/", request.GetDescriptor()->file()->service(0)->full_name(), "/",
                      name.substr(0, name.rfind("Request")));
}

class GrpcClient : public Client {
 public:
  explicit GrpcClient(const Endpoint& endpoint)
      : endpoint_(endpoint), channel_(OpenChannel(endpoint)) {}

  absl::StatusOr<v1::Evaluation> Watch(
      const std::string& id, const std::function<void(const v1::Evaluation&)>& report) override {
    v1::WatchEvaluationRequest request;
    request.set_id(id);
    v1::Evaluation last;
    RETURN_IF_ERROR(Persist([&](grpc::ClientContext& context) {
      const auto reader = v1::EvaluationService::Stub(channel_).WatchEvaluation(&context, request);
      for (v1::WatchEvaluationResponse response; reader->Read(&response);)
        report(last = response.evaluation());
      return reader->Finish();
    }));
    return last;
  }

 private:
  absl::Status Call(const Message& request, Message& response) override {
    const std::string method = MethodOf(request);
    return Persist([&](grpc::ClientContext& context) {
      context.set_deadline(absl::ToChronoTime(absl::Now() + 2 * kPatience));
      return grpc::internal::BlockingUnaryCall(
          channel_.get(),
          grpc::internal::RpcMethod(method.c_str(), grpc::internal::RpcMethod::NORMAL_RPC),
          &context, request, &response);
    });
  }

  absl::Status Persist(const std::function<grpc::Status(grpc::ClientContext&)>& call) {
    for (absl::Duration waited;; waited += absl::Milliseconds(250)) {
      grpc::ClientContext context;
      Authorize(endpoint_, context);
      const absl::Status status = FromGrpc(call(context));
      const bool silent = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
      answered_ = answered_ || !silent;
      if (!silent) return status;
      if (!answered_ || waited >= kPatience || absl::IsDeadlineExceeded(status))
        return WithContext(status,
                           absl::StrCat("no answer from a server at ", endpoint_.address,
                                        endpoint_.uses_tls() ? " over TLS" : " without TLS"));
      absl::SleepFor(absl::Milliseconds(250));
    }
  }

  const Endpoint endpoint_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> answered_ = false;
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

absl::StatusOr<std::string> Read(const std::string& path) {
  absl::StatusOr<std::string> text = ReadFile(path, limits::kSmallFileBytes);
  if (!text.ok()) return Invalid(text.status().message());
  return text->empty() ? Invalid(path, " is empty") : text;
}

}  // namespace

absl::StatusOr<Endpoint> Remote::Resolve() const {
  Endpoint endpoint{.address = server};
  ASSIGN_OR_RETURN(endpoint.token,
                   token_file.empty() ? Variable("KERNSEAL_TOKEN") : Read(token_file));
  endpoint.token = std::string(absl::StripAsciiWhitespace(NormalizeText(endpoint.token)));
  if (!std::ranges::all_of(endpoint.token, absl::ascii_isgraph))
    return Invalid("the token must be one word, as 'kernseal token create' printed it");
  if (const std::string file =
          authorities_file.empty() ? Variable("KERNSEAL_CA") : authorities_file;
      !file.empty()) {
    ASSIGN_OR_RETURN(endpoint.authorities, Read(file));
    if (endpoint.authorities.find("BEGIN CERTIFICATE") == std::string::npos)
      return Invalid(file, " holds no certificate in PEM form");
  }
  return endpoint;
}

std::unique_ptr<Client> Client::Connect(const Endpoint& endpoint) {
  return std::make_unique<GrpcClient>(endpoint);
}

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(const Remote& remote) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, remote.Resolve());
  return Connect(endpoint);
}

}  // namespace kernseal
